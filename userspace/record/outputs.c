// SPDX-License-Identifier: GPL-2.0
/* A recording's files: naming, beginning, switching and finishing them. */
#include <fcntl.h>

#include "data/format.h"
#include "data/preamble.h"
#include "record/jitted.h"
#include "record/recorder.h"
#include "util/message.h"
#include "util/signals.h"

const char *outputs_path(const struct options *options)
{
	return options->output ?: "perf.data";
}

bool outputs_check(const struct options *options, GError **error)
{
	if (options->trace)
		return true;
	if (output_path_is_pipe(outputs_path(options)) && options_make_many_files(options))
		return fail(error, ERROR_USAGE,
			    "--switch-output and --overwrite need a file for -o");
	return output_check(outputs_path(options), error);
}

static char *time_now(const char *format)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();

	return g_date_time_format(now, format);
}

/* Many targets share the folder, and may share a name and a second. */
static char *claim_served_name(const struct recorder *recorder, GError **error)
{
	const char *claimed = recorder->target->hostname;
	g_autofree char *host = g_strdup(*claimed ? claimed : "_");
	g_autofree char *time = time_now("%Y%m%d-%H%M%S");
	unsigned int n;

	g_strcanon(host, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-.", '_');
	if (!g_ascii_isalnum(*host))
		*host = '_';

	for (n = 1; ; n++) {
		g_autofree char *suffix = n > 1 ? g_strdup_printf("-%u", n) : g_strdup("");
		g_autofree char *path = g_strdup_printf("%s/%.64s-%s%s.data",
							recorder->options->serve, host, time,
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

struct output *outputs_open(struct recorder *recorder, GError **error)
{
	const struct tracker *tracker = &recorder->stream->tracker;
	g_autoptr(GByteArray) start = preamble_build(recorder->counters, recorder->options,
						     tracker->marker_event, error);
	g_autoptr(GByteArray) maps = g_byte_array_new();
	const struct file *vdso = recorder->files->vdso[0];
	const struct perfnet_build_id unknown = id_derive("unknown", NULL, 0, 0);
	struct output *output;

	if (start && !recorder->path)
		recorder->path = recorder->options->serve ?
					 claim_served_name(recorder, error) :
					 g_strdup(outputs_path(recorder->options));
	output = start && recorder->path ? output_create(recorder->path, error) : NULL;
	if (!output)
		return NULL;

	/* Without these two, perf takes the host's own kernel and vDSO, and says nothing. */
	append_build_id(start, &recorder->kernel->id, KERNEL_NAME, true);
	append_build_id(start, vdso ? &vdso->id : &unknown, VDSO_NAME, false);
	output_write(output, start->data, start->len);
	output_sync(output, NULL);

	kernel_append_maps(recorder->kernel, maps, tracker->sample_type, tracker->event_id,
			   !output->is_pipe);
	output_write(output, maps->data, maps->len);
	if (output_sync(output, error))
		return output;

	output_free(output);
	return NULL;
}

/* As perf names them; and a flight recorder's last snapshot is plain perf.data. */
char *outputs_final_name(struct recorder *recorder, bool last)
{
	if (last && !options_switch_output(recorder->options))
		return g_strdup(recorder->path);

	for (;; g_usleep(10000)) {
		g_autofree char *time = time_now("%Y%m%d%H%M%S%f");
		g_autofree char *name = g_strdup_printf("%s.%.16s", recorder->path, time);

		if (!g_file_test(name, G_FILE_TEST_EXISTS))
			return g_steal_pointer(&name);
	}
}

static void list_build_ids(struct recorder *recorder, struct output *output)
{
	const struct files *files = recorder->files;
	guint i;

	if (!recorder->options->no_buildid)
		kernel_append_module_ids(recorder->kernel, output->build_ids);
	for (i = 0; i < files->fetched->len; i++) {
		const struct file *file = files->fetched->pdata[i];
		const struct perfnet_build_id id = file_id_in(file, output->number);
		g_autofree char *name = file_name_in_maps(file);

		if (strcmp(name, VDSO_NAME) != 0)
			append_build_id(output->build_ids, &id, name, false);
	}
}

static bool give_name(struct recorder *recorder, struct output *output, const char *name,
		      GError **error)
{
	if (!strcmp(output->path, name))
		return true;
	if (rename(output->path, name))
		return fail_errno(error, "cannot rename %s to %s", output->path, name);

	g_queue_push_tail(&recorder->finished, g_strdup(name));
	if (recorder->finished.length > (recorder->options->switch_max_files ?: 1)) {
		g_autofree char *oldest = g_queue_pop_head(&recorder->finished);

		if (recorder->options->switch_max_files)
			unlink(oldest);
	}
	return true;
}

bool outputs_finish(struct recorder *recorder, struct output *output, const struct tally *tally,
		    const char *name, GError **error)
{
	g_autofree char *what = NULL;
	struct tally written = *tally;
	bool ok;

	jitted_finish(recorder->stream, output);
	list_build_ids(recorder, output);
	ok = output_finish(output, &tally->contents, error) &&
	     give_name(recorder, output, name, error);
	files_improve(recorder->files);

	what = g_strconcat("wrote ", ok ? name : output->path, NULL);
	written.samples -= output->unwritten;
	written.lost += output->unwritten;
	show_tally(recorder, what, &written, output->size);
	files_summarize(recorder->files, output->number, tally->samples);
	kernel_summarize(recorder->kernel, tally->samples);
	recorder->earlier_bytes += output->size;
	recorder->opened_at = tally->ended;
	output_free(output);
	return ok;
}

bool outputs_switch_due(struct recorder *recorder)
{
	const struct options *options = recorder->options;
	struct stream *stream = recorder->stream;
	bool asked = signals_take_usr2() || stream->triggered;

	stream->triggered = false;
	if (!stream->tracker.output)
		return false;
	if (asked && (options->switch_signal || options->overwrite))
		return true;
	if (options->switch_seconds)
		return now_ns() - recorder->opened_at >= options->switch_seconds * NS_PER_S;

	/* Only the rings' bytes count, or a crowded target's walk would fill each file. */
	return options->switch_bytes &&
	       stream->bytes - recorder->switched_bytes >= options->switch_bytes;
}

bool outputs_snapshot(struct recorder *recorder, GError **error)
{
	const struct perfnet_value number = { htole64(++recorder->snapshots) };

	return link_ask(recorder->target->link, PERFNET_SNAPSHOT, &number, sizeof(number), NULL, 0,
			error);
}

/* Live task records go to both files while the new one gets its walk, so neither has a gap. */
static bool prepare_next(struct recorder *recorder, GError **error)
{
	struct tracker *tracker = &recorder->stream->tracker;
	u32 only = recorder->plan->scope == SCOPE_THREADS && recorder->options->pids->len == 1 ?
		   g_array_index(recorder->options->pids, u32, 0) : 0;

	tracker->next = outputs_open(recorder, error);
	if (!tracker->next)
		return false;
	tracker->next->number = tracker->output->number + 1;
	return tracker_walk(tracker, recorder->walk_flags | PERFNET_WALK_TIMED, only, error) &&
	       link_ask(recorder->target->link, PERFNET_FLUSH, NULL, 0, NULL, 0, error);
}

static bool set_aside(struct output *output, const char *name, GError **error)
{
	char *part = g_strconcat(name, ".part", NULL);

	if (rename(output->path, part)) {
		g_free(part);
		return fail_errno(error, "cannot rename %s", output->path);
	}
	g_free(output->path);
	output->path = part;
	return true;
}

bool outputs_switch(struct recorder *recorder, GError **error)
{
	g_autofree char *name = outputs_final_name(recorder, false);
	struct stream *stream = recorder->stream;
	struct tracker *tracker = &stream->tracker;
	struct output *old = tracker->output;
	struct tally tally;
	bool ok;

	/* A snapshot is taken first: it is the moment that someone wants to see. */
	stream->holds_rounds++;
	ok = (!recorder->options->overwrite || outputs_snapshot(recorder, error)) &&
	     set_aside(old, name, error) && prepare_next(recorder, error) &&
	     stream_account(stream, false, error) && rounds_drain(stream, error);
	if (!ok) {
		if (tracker->next)
			unlink(tracker->next->path);
		output_free(g_steal_pointer(&tracker->next));
		return false;
	}

	tally = stream->tally;
	tally.ended = now_ns();
	stream->tally = (struct tally) {};
	tracker->output = g_steal_pointer(&tracker->next);
	recorder->switched_bytes = stream->bytes;

	/* With rounds held, the new file's samples touch nothing until the old one is done. */
	ok = files_fetch(recorder->files, old->number, error);
	ok &= outputs_finish(recorder, old, &tally, name, ok ? error : NULL);
	stream->holds_rounds--;
	return ok;
}
