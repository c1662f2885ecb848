// SPDX-License-Identifier: GPL-2.0
/*
 * With --switch-output or --overwrite a recording makes a series of files. Each
 * must be whole by itself, so the next one gets a new walk of the tasks. During
 * that walk both are open: samples still go to the present file, walked records
 * to the next, and live task records to both, so that neither has a gap.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "data/format.h"
#include "perfdata/exporter.h"
#include "perfdata/jit_inject.h"
#include "perfdata/perfdata.h"
#include "perfdata/preamble.h"
#include "pipeline/summary.h"
#include "util/message.h"
#include "util/signals.h"

#define STATUS_TIME	NS_PER_S

struct perfdata {
	struct consumer consumer;
	const struct options *options;
	struct live_source *live;
	struct output_stats *stats;	/* of ->output */
	struct output *output;
	struct output *next;		/* set during a switch */
	GByteArray *late_markers;	/* describes the marker event, if a pipe still lacks that */
	GByteArray *scratch;
	struct exporter *exporter;

	char *path;
	GQueue finished;		/* names, for --switch-max-files */
	u64 finished_bytes;
	u64 bytes_at_switch, bytes_at_status;	/* these two are values of live->bytes */
	u64 status_at;
};

static struct perfdata *perfdata_of(struct consumer *consumer)
{
	return (struct perfdata *)consumer;
}

/* Returns the present file, once it describes the events of all records that have been decoded. */
static struct output *present_output(struct consumer *consumer)
{
	struct perfdata *data = perfdata_of(consumer);

	if (data->late_markers && data->stats->contents.has_markers) {
		output_write_description(data->output, data->late_markers);
		g_clear_pointer(&data->late_markers, g_byte_array_unref);
	}
	return data->output;
}

static void perfdata_write(struct consumer *consumer, const void *records, size_t len)
{
	output_write(present_output(consumer), records, len);
}

static void perfdata_write_behind(struct consumer *consumer, const void *records, size_t len)
{
	output_write_behind(present_output(consumer), records, len);
}

static void perfdata_wait(struct consumer *consumer)
{
	output_wait(perfdata_of(consumer)->output);
}

static void append_map(GByteArray *out, u64 sample_type, const struct record_copy *copy,
		       unsigned int output)
{
	struct perfnet_mmap2_record map = copy->map;
	const struct file *file = copy->file;
	g_autofree char *name = file->kind == FILE_ELF ? NULL : file_name_in_maps(file);

	map.header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
	map.id = file_id_in_output(file, output);

	/* perf takes a map with MAP_HUGETLB to be anonymous, whatever its name. */
	map.flags &= ~MAP_HUGETLB;
	if (file->kind == FILE_JIT)
		map.pgoff = map.start;
	record_append(out, sample_type, &map, sizeof(map), name ?: (const char *)(&copy->map + 1),
		      &copy->trailer);
}

static void write_sideband(struct perfdata *data, const struct record_copy *copy,
			   struct output *output)
{
	GByteArray *out = g_byte_array_set_size(data->scratch, 0);
	u64 sample_type = data->live->sample_type;

	if (copy->file)
		append_map(out, sample_type, copy, output->number);
	else
		record_append(out, sample_type, &copy->header, copy->len, NULL, &copy->trailer);
	if (copy->header.type == PERF_RECORD_COMM)
		sanitize_name((char *)out->data + sizeof(struct perfnet_comm_record));
	else if (copy->header.type == PERF_RECORD_CGROUP)
		sanitize_name((char *)out->data + sizeof(struct cgroup_record));
	output_write(output, out->data, out->len);
}

static void perfdata_sideband(struct consumer *consumer, const struct record_copy *copy)
{
	struct perfdata *data = perfdata_of(consumer);

	if (!copy->walked || !data->next)
		write_sideband(data, copy, present_output(consumer));
	if (data->next)
		write_sideband(data, copy, data->next);
}

/* A snapshot's samples are older than what precedes them, so such a file has no rounds. */
static void perfdata_end_round(struct consumer *consumer)
{
	const struct perf_event_header round = { RECORD_FINISHED_ROUND, 0, sizeof(round) };
	struct perfdata *data = perfdata_of(consumer);

	if (!data->options->overwrite) {
		output_write(data->output, &round, sizeof(round));
		output_sync(data->output, NULL);
	}
}

static bool perfdata_sync(struct consumer *consumer, GError **error)
{
	struct perfdata *data = perfdata_of(consumer);

	return output_sync(data->output, error) && (!data->next || output_sync(data->next, error));
}

const char *perfdata_path(const struct options *options)
{
	return options->output ?: "perf.data";
}

bool perfdata_check(const struct options *options, GError **error)
{
	if (!options->serve && output_path_is_pipe(perfdata_path(options)) &&
	    (options_make_many_files(options) || options->timestamp_filename))
		return fail(error, ERROR_USAGE, "%s a file for -o",
			    options->timestamp_filename ? "--timestamp-filename needs" :
							  "--switch-output and --overwrite need");
	return (options->serve || output_check(perfdata_path(options), error)) &&
	       exporter_check(options, error);
}

static char *time_now(const char *format)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();

	return g_date_time_format(now, format);
}

/* Many targets share the folder, and two with one name may call in the same second. */
static char *claim_served_name(const char *folder, const char *hostname, GError **error)
{
	g_autofree char *host = g_strdup(*hostname ? hostname : "_");
	g_autofree char *time = time_now("%Y%m%d-%H%M%S");
	unsigned int n;

	g_strcanon(host, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-.", '_');
	if (!g_ascii_isalnum(*host))
		*host = '_';

	for (n = 1; ; n++) {
		g_autofree char *suffix = n > 1 ? g_strdup_printf("-%u", n) : g_strdup("");
		g_autofree char *path = g_strdup_printf("%s/%.64s-%s%s.data", folder, host, time,
							suffix);
		auto_fd fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

		if (fd >= 0)
			return g_steal_pointer(&path);
		if (errno != EEXIST) {
			fail_errno(error, "cannot create %s", path);
			return NULL;
		}
	}
}

static struct output *begin_file(struct perfdata *data, GError **error)
{
	const struct options *options = data->options;
	struct live_source *live = data->live;
	g_autoptr(GByteArray) start = preamble_build(live->counters, options, data->late_markers,
						     error);
	g_autoptr(GByteArray) maps = g_byte_array_new();
	const struct file *vdso = live->files->vdso[0];
	const struct perfnet_build_id unknown = id_derive("unknown", NULL, 0, 0);
	struct output *output;

	if (start && !data->path)
		data->path = options->serve ?
			     claim_served_name(options->serve, live->target->hostname, error) :
			     g_strdup(perfdata_path(options));
	output = start && data->path ? output_create(data->path, error) : NULL;
	if (!output)
		return NULL;

	/* Without these two ids, perf silently takes the host's own kernel and vDSO. */
	append_build_id(start, &live->kernel->id, KERNEL_NAME, true);
	append_build_id(start, vdso ? &vdso->id : &unknown, VDSO_NAME, false);
	output_write_description(output, start);

	kernel_append_maps(live->kernel, maps, live->sample_type, live->event_id, !output->is_pipe);
	output_write(output, maps->data, maps->len);
	if (options->compression)
		output_compress(output, options->compression);
	if (output_sync(output, error))
		return output;

	output_free(output);
	return NULL;
}

static bool perfdata_open(struct consumer *consumer, struct live_source *live, GError **error)
{
	struct perfdata *data = perfdata_of(consumer);

	data->live = live;
	data->stats = live->stats;
	if (consumer->wants & WANT_FILES_EARLY)
		data->late_markers = preamble_build_late(live->counters);
	if (kernel_hide_host_symbols(live->kernel, error) && files_hold_vdso(live->files, error))
		data->output = begin_file(data, error);
	return data->output;
}

/* The name that perf gives to a file of a series. */
static char *timestamped_name(const char *path)
{
	for (;; g_usleep(10000)) {
		g_autofree char *time = time_now("%Y%m%d%H%M%S%f");
		g_autofree char *name = g_strdup_printf("%s.%.16s", path, time);

		if (!g_file_test(name, G_FILE_TEST_EXISTS))
			return g_steal_pointer(&name);
	}
}

static void list_build_ids(const struct live_source *live, struct output *output)
{
	const struct files *files = live->files;
	guint i;

	if (!live->options->no_buildid)
		kernel_append_module_ids(live->kernel, output->build_ids);
	for (i = 0; i < files->fetched->len; i++) {
		const struct file *file = files->fetched->pdata[i];
		const struct perfnet_build_id id = file_id_in_output(file, output->number);
		g_autofree char *name = file_name_in_maps(file);

		if (strcmp(name, VDSO_NAME) != 0)
			append_build_id(output->build_ids, &id, name, false);
	}
}

static bool rename_finished(struct perfdata *data, const char *path, const char *name,
			    GError **error)
{
	u32 most = data->options->switch_max_files;

	if (!strcmp(path, name))
		return true;
	if (rename(path, name))
		return fail_errno(error, "cannot rename %s to %s", path, name);

	g_queue_push_tail(&data->finished, g_strdup(name));
	if (data->finished.length > (most ?: 1)) {
		g_autofree char *oldest = g_queue_pop_head(&data->finished);

		if (most)
			unlink(oldest);
	}
	return true;
}

/* Makes @output seekable, says what it holds, and frees it. */
static bool finish_file(struct perfdata *data, struct output *output, struct output_stats stats,
			const char *name, GError **error)
{
	struct live_source *live = data->live;
	u64 received = stats.samples;
	g_autofree char *what = NULL;
	bool ok;

	jit_inject(live, output);
	list_build_ids(live, output);
	ok = output_finish(output, &stats.contents, error) &&
	     rename_finished(data, output->path, name, error);
	files_add_debug_info(live->files);

	what = g_strconcat("wrote ", ok ? name : output->path, NULL);
	stats.samples -= output->unwritten;
	stats.lost += output->unwritten;
	stats.unwritten = output->unwritten;
	live_summarize(live, what, &stats, output->size);
	files_summarize(live->files, output->number, received);
	kernel_summarize(live->kernel, received);
	data->finished_bytes += output->size;
	output_free(output);
	if (ok)
		exporter_add(data->exporter, name, data->path);
	return ok;
}

/* Without --switch-output, a flight recorder's last snapshot is plain perf.data. */
static bool perfdata_finish(struct consumer *consumer, GError **error)
{
	struct perfdata *data = perfdata_of(consumer);
	bool is_dated = options_switch_output(data->options) || data->options->timestamp_filename;
	g_autofree char *name = is_dated ? timestamped_name(data->path) : g_strdup(data->path);
	bool ok = finish_file(data, g_steal_pointer(&data->output), *data->stats, name, error);

	return exporter_finish(data->exporter, ok ? error : NULL) && ok;
}

static bool switch_is_due(struct perfdata *data)
{
	const struct options *options = data->options;
	bool asked = signals_take_usr2() || data->stats->triggered;

	data->stats->triggered = false;
	if (asked && (options->switch_signal || options->overwrite))
		return true;
	if (options->switch_seconds)
		return now_ns() - data->stats->began >= options->switch_seconds * NS_PER_S;

	/* Only the rings' bytes count, or a crowded target's walk would fill each file. */
	return options->switch_bytes &&
	       data->live->bytes - data->bytes_at_switch >= options->switch_bytes;
}

/* Moves the present file out of the way, to @name.part, and begins the next in its place. */
static bool begin_next_file(struct perfdata *data, const char *name, GError **error)
{
	g_autofree char *part = g_strconcat(name, ".part", NULL);
	struct output *old = data->output;

	if (rename(old->path, part))
		return fail_errno(error, "cannot rename %s", old->path);
	g_free(old->path);
	old->path = g_steal_pointer(&part);

	data->next = begin_file(data, error);
	if (data->next)
		data->next->number = old->number + 1;
	return data->next;
}

static bool switch_files(struct perfdata *data, GError **error)
{
	g_autofree char *name = timestamped_name(data->path);
	struct live_source *live = data->live;
	struct output *old = data->output;
	struct output_stats stats;
	bool ok;

	/* A snapshot is taken first: it is the moment that someone wants to see. */
	live_hold_rounds(live);
	if (!live_snapshot(live, error) || !begin_next_file(data, name, error) ||
	    !live_restart_output(live, &stats, error)) {
		if (data->next)
			unlink(data->next->path);
		output_free(g_steal_pointer(&data->next));
		return false;
	}

	data->output = g_steal_pointer(&data->next);
	data->consumer.output = data->output->number;
	data->bytes_at_switch = live->bytes;

	/* With rounds held, the new file's samples touch nothing until the old one is done. */
	ok = files_fetch(live->files, old->number, error);
	ok &= finish_file(data, old, stats, name, ok ? error : NULL);
	live_release_rounds(live);
	return ok;
}

static void show_status(struct perfdata *data)
{
	const struct live_source *live = data->live;
	u64 now = now_ns(), since = MAX(data->status_at, live->started);
	u64 seconds = (now - live->started) / NS_PER_S;

	/* With a pipe, the terminal is for the reader's output. */
	if (now < since + STATUS_TIME || data->output->is_pipe)
		return;

	message_status("%" PRIu64 ":%02" PRIu64 "  %" PRIu64 " samples  %.1f MB/s  %" PRIu64
		       " lost", seconds / 60, seconds % 60, data->stats->samples,
		       (double)(live->bytes - data->bytes_at_status) * 1e3 / (double)(now - since),
		       data->stats->lost + data->stats->lost_in_rings);
	data->status_at = now;
	data->bytes_at_status = live->bytes;
}

static bool perfdata_poll(struct consumer *consumer, GError **error)
{
	struct perfdata *data = perfdata_of(consumer);

	show_status(data);
	exporter_poll(data->exporter);
	return !switch_is_due(data) || switch_files(data, error);
}

static bool perfdata_is_over(struct consumer *consumer)
{
	struct perfdata *data = perfdata_of(consumer);
	const struct output *output = data->output;
	u64 limit = data->options->max_size;

	if (limit && data->finished_bytes + output->size >= limit) {
		message_info("--max-size is reached");
		return true;
	}
	return output->reader_quit || (output->is_pipe && reader_has_quit(output->fd));
}

static void perfdata_free(struct consumer *consumer)
{
	struct perfdata *data = perfdata_of(consumer);

	g_clear_pointer(&data->late_markers, g_byte_array_unref);
	g_byte_array_unref(data->scratch);
	exporter_free(data->exporter);
	g_queue_clear_full(&data->finished, g_free);
	g_free(data->path);
	g_free(data);
}

struct consumer *perfdata_new(const struct options *options)
{
	static const struct consumer_ops ops = {
		.write = perfdata_write,
		.write_behind = perfdata_write_behind,
		.wait = perfdata_wait,
		.sideband = perfdata_sideband,
		.end_round = perfdata_end_round,
		.sync = perfdata_sync,
		.open = perfdata_open,
		.poll = perfdata_poll,
		.is_over = perfdata_is_over,
		.finish = perfdata_finish,
		.free = perfdata_free,
	};
	struct perfdata *data = g_new0(struct perfdata, 1);

	data->consumer = (struct consumer) { .ops = &ops, .wants = WANT_MAPS };
	data->options = options;
	data->scratch = g_byte_array_new();
	data->exporter = exporter_new(options);
	if (!options->serve && output_path_is_pipe(perfdata_path(options)))
		data->consumer.wants |= WANT_FILES_EARLY | WANT_LOW_LATENCY;
	if (!strcmp(perfdata_path(options), "-"))
		data->consumer.wants |= WANT_STDOUT;
	return &data->consumer;
}
