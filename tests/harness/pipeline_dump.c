// SPDX-License-Identifier: GPL-2.0
/*
 * Plugs parts of its own into the host's pipeline: a consumer that prints each
 * sample, two stages that rewrite samples, and a source that reads a saved file.
 * The command line is that of perfnet receive. The environment chooses the parts:
 *
 *	CONSUMER	"perf.data" for perfnet's own; else the one that prints
 *	STAGES		any of "chain" and "gaps", which run in that order
 *	SAVED		a finished perf.data to read, in place of a target
 */
#include <fcntl.h>
#include <inttypes.h>

#include "data/scanner.h"
#include "link/listener.h"
#include "perfdata/perfdata.h"
#include "pipeline/live.h"
#include "record/recorder.h"

static void print_take(struct consumer *consumer G_GNUC_UNUSED, const struct ordered_record *record)
{
	const struct sample *sample = &record->sample;
	const struct map *map = tasks_map_at(record->tasks, sample->pid, sample->ip);

	if (record->header->type == PERF_RECORD_SAMPLE)
		printf("%" PRIu64 " %s %s %" PRIu64 " %" PRIu64 "\n", sample->time,
		       tasks_comm(record->tasks, sample->tid) ?: "?",
		       map ? map_file(map)->name : "?", sample->period, sample->chain_len);
}

static void print_end_round(struct consumer *consumer G_GNUC_UNUSED)
{
	fflush(stdout);
}

static bool print_open(struct consumer *consumer G_GNUC_UNUSED,
		       struct live_source *live G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
	return true;
}

static bool print_is_over(struct consumer *consumer G_GNUC_UNUSED)
{
	return false;
}

static bool print_finish(struct consumer *consumer G_GNUC_UNUSED, GError **error)
{
	return !fflush(stdout) || fail_errno(error, "cannot print");
}

static void print_free(struct consumer *consumer)
{
	g_free(consumer);
}

static struct consumer *print_new(void)
{
	static const struct consumer_ops ops = {
		.take = print_take,
		.end_round = print_end_round,
		.open = print_open,
		.is_over = print_is_over,
		.finish = print_finish,
		.free = print_free,
	};
	const struct consumer consumer = {
		.ops = &ops, .wants = WANT_MAPS | WANT_ORDER | WANT_FILES_EARLY,
	};

	return g_memdup2(&consumer, sizeof(consumer));
}

struct test_stage {
	struct stage stage;
	const struct event *event;	/* these two are of the sample that "gaps" holds */
	struct perf_event_header *held;
};

static void test_stage_free(struct stage *stage)
{
	g_free(((struct test_stage *)stage)->held);
	g_free(stage);
}

static bool chain_claim(struct stage *stage G_GNUC_UNUSED, struct event *event)
{
	if (event->role == EVENT_USER)
		event->attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	return event->role == EVENT_USER;
}

/* Like an unwinder, it adds a call chain, whose second frame needs the file to be in the cache. */
static void chain_take(struct stage *stage, const struct ordered_record *record)
{
	const struct sample *sample = &record->sample;
	const struct map *map = tasks_map_at(record->tasks, sample->pid, sample->ip);
	g_autoptr(GByteArray) out = g_byte_array_new();
	u64 chain[] = { 2, PERF_CONTEXT_USER, sample->ip, sample->ip + 1 };

	if (map && stage_await_file(stage, record, map_file(map)))
		return;

	chain[0] += map && cache_has(&map_file(map)->id, "elf");
	append(out, record->header, record->header->size);
	if (record->header->type == PERF_RECORD_SAMPLE)
		append(out, chain, (1 + chain[0]) * sizeof(u64));
	((struct perf_event_header *)out->data)->size = out->len;
	stage_emit(stage, record->event, (const void *)out->data);
}

static bool gaps_claim(struct stage *stage G_GNUC_UNUSED, struct event *event)
{
	return event->role == EVENT_USER;
}

static void gaps_drain(struct stage *stage)
{
	struct test_stage *gaps = (struct test_stage *)stage;
	g_autofree struct perf_event_header *held = g_steal_pointer(&gaps->held);

	if (held)
		stage_emit(stage, gaps->event, held);
}

/* Like off-CPU pairing, it holds a sample back, and makes its period the time to the next. */
static void gaps_take(struct stage *stage, const struct ordered_record *record)
{
	bool has_cpu = record->event->attr.sample_type & PERF_SAMPLE_CPU;
	struct test_stage *gaps = (struct test_stage *)stage;

	if (record->header->type != PERF_RECORD_SAMPLE) {
		stage_emit(stage, record->event, record->header);
		return;
	}
	if (gaps->held)
		((u64 *)gaps->held)[SAMPLE_START_SIZE / sizeof(u64) + has_cpu] =
			record->sample.time - record_time(0, gaps->held);
	gaps_drain(stage);
	gaps->event = record->event;
	gaps->held = g_memdup2(record->header, record->header->size);
}

static void add_if_named(struct consumer *consumer, const char *name, const struct stage_ops *ops)
{
	const struct test_stage stage = { .stage.ops = ops };

	if (strstr(g_getenv("STAGES") ?: "", name))
		consumer_add_stage(consumer, g_memdup2(&stage, sizeof(stage)));
}

static struct consumer *build_consumer(const struct options *options)
{
	static const struct stage_ops chain = {
		.wants = WANT_MAPS,
		.claim = chain_claim,
		.take = chain_take,
		.free = test_stage_free,
	};
	static const struct stage_ops gaps = {
		.claim = gaps_claim,
		.take = gaps_take,
		.drain = gaps_drain,
		.free = test_stage_free,
	};
	struct consumer *consumer = g_strcmp0(g_getenv("CONSUMER"), "perf.data") ?
				    print_new() : perfdata_new(options);

	add_if_named(consumer, "chain", &chain);
	add_if_named(consumer, "gaps", &gaps);
	return consumer;
}

static int read_target(const struct options *options, GError **error)
{
	const struct key key = {};
	struct origin *listener = listener_open(options->listen, &key, error);
	struct target *target = NULL;
	struct channel channel;
	int status = -1;

	if (listener && listener->next(listener, NULL, now_ns() + 60 * NS_PER_S, &channel, error))
		target = target_new(listener, &channel, error);
	if (target)
		status = record(target, options, build_consumer(options), error);
	target_free(target);
	listener_close(listener);
	return status;
}

static void read_at(int fd, void *to, size_t len, u64 offset)
{
	if (pread(fd, to, len, (off_t)offset) != (ssize_t)len)
		g_error("the file is cut short");
}

/* The file is the test's own, so its header is trusted. */
static int read_saved(const char *path, const struct options *options, GError **error)
{
	g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	struct consumer *consumer = build_consumer(options);
	struct files *files = files_new(NULL, false);
	auto_fd fd = open(path, O_RDONLY | O_CLOEXEC);
	const struct perf_event_header *record;
	u64 i, sample_type, limit = 0;
	auto_scanner scanner = {};
	struct tracker *tracker;
	struct decoder decoder;
	struct event *events;
	struct {
		u64 magic, size, attr_size;
		struct section attrs, data;
	} header;

	read_at(fd, &header, sizeof(header), 0);
	read_at(fd, &sample_type, sizeof(sample_type),
		header.attrs.offset + offsetof(struct perf_event_attr, sample_type));
	tracker = tracker_new(consumer, files, options, sample_type, 0, false);
	decoder_init(&decoder, consumer, tracker, NULL, sample_type, PERFNET_MAX_CPUS);

	events = g_new0(struct event, header.attrs.size / header.attr_size);
	for (i = 0; i < header.attrs.size / header.attr_size; i++) {
		u64 at = header.attrs.offset + i * header.attr_size;
		GArray *own = g_array_new(false, false, sizeof(u64));
		struct section section;

		read_at(fd, &events[i].attr, header.attr_size - sizeof(section), at);
		read_at(fd, &section, sizeof(section), at + header.attr_size - sizeof(section));
		read_at(fd, g_array_set_size(own, section.size / sizeof(u64))->data, section.size,
			section.offset);
		g_ptr_array_add(ids, own);
		decoder_add_event(&decoder, &events[i], own);
	}

	scanner = scanner_open(fd, header.data.offset, header.data.offset + header.data.size);
	while (!*error && (record = scanner_next(&scanner))) {
		if (record->type == RECORD_FINISHED_ROUND) {
			tracker_advance(tracker, limit);
			limit = decoder.newest;
		} else if (record->type < RECORD_ATTR) {
			decoder_take(&decoder, 0, (const u8 *)record, record->size, error);
		}
	}
	tracker_advance(tracker, UINT64_MAX);

	decoder_clear(&decoder);
	consumer_free(consumer);
	tracker_free(tracker);
	files_free(files);
	g_free(events);
	return *error ? -1 : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	struct options *options = options_parse(argc, argv, &error);
	const char *saved = g_getenv("SAVED");
	int status = -1;

	if (options)
		status = saved ? read_saved(saved, options, &error) : read_target(options, &error);
	options_free(options);
	return status < 0 && error ? error_report(error) : status;
}
