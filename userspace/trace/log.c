// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "data/output.h"
#include "pipeline/summary.h"
#include "trace/log.h"
#include "trace/payload.h"
#include "util/message.h"

#define MOST_PENDING	(64 << 10)

struct log {
	struct consumer consumer;
	struct live_source *live;
	struct formats *formats;
	const char *path;
	struct output *output;	/* for its descriptor alone: lines are not records */
	bool json;
	int error;
	GString *lines;
};

/* The frames go on the event's own line, innermost first. */
static void describe_chain(struct log *log, const struct sample *sample)
{
	struct fields frames = { log->lines, log->json, !log->json };
	u64 i;

	if (log->json)
		g_string_append(log->lines, ",\"callchain\":[");
	for (i = 0; i < sample->chain_len; i++) {
		u64 address = load_u64(sample->chain + i * sizeof(u64));
		char hex[sizeof("0x") + 2 * sizeof(u64)];

		if (address >= PERF_CONTEXT_MAX)
			continue;
		if (!log->json)
			g_string_append(log->lines, " <-");
		snprintf(hex, sizeof(hex), "0x%" PRIx64, address);
		fields_add_text(&frames, NULL, formats_function(log->formats, address) ?: hex);
	}
	if (log->json)
		g_string_append_c(log->lines, ']');
}

static void start_object(struct fields *fields, u64 time, u32 cpu)
{
	g_string_append_c(fields->out, '{');
	fields_add_number(fields, "time", time, false);
	fields_add_number(fields, "cpu", cpu, false);
}

static void start_line(GString *out, const char *task, u64 time, u32 cpu)
{
	g_string_append_printf(out, "%24s [%03u] %6" PRIu64 ".%06" PRIu64 ": ", task, cpu,
			       (u64)(time / NS_PER_S), (u64)(time % NS_PER_S / 1000));
}

static void print_sample(struct log *log, const struct event *event,
			 const struct sample *sample, const struct tasks *tasks)
{
	const char *comm = tasks_comm(tasks, sample->tid) ?: sample->tid ? "?" : "swapper";
	struct fields fields = { log->lines, log->json, false }, payload = fields;

	if (log->json) {
		start_object(&fields, sample->time, sample->cpu);
		fields_add_number(&fields, "pid", (int)sample->pid, true);
		fields_add_number(&fields, "tid", (int)sample->tid, true);
		fields_add_text(&fields, "comm", comm);
		fields_add_text(&fields, "event", event->name);
		g_string_append(log->lines, ",\"fields\":{");
	} else {
		g_autofree char *name = escape(comm);
		g_autofree char *task = g_strdup_printf("%s %7d", name, (int)sample->tid);

		start_line(log->lines, task, sample->time, sample->cpu);
		fields_add_text(&fields, NULL, event->name);
		g_string_append(log->lines, ": ");
	}
	payload_describe(log->formats, event, sample, &payload);
	if (log->json)
		g_string_append_c(log->lines, '}');
	if (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
		describe_chain(log, sample);
	g_string_append(log->lines, log->json ? "}\n" : "\n");
}

static void print_loss(struct log *log, const struct ordered_record *record)
{
	u64 lost = load_u64((const u8 *)(record->header + 1) + sizeof(u64));
	struct fields fields = { log->lines, true, false };

	if (log->json) {
		start_object(&fields, record->sample.time, record->sample.cpu);
		fields_add_number(&fields, "lost", lost, false);
		g_string_append(log->lines, "}\n");
	} else {
		start_line(log->lines, "", record->sample.time, record->sample.cpu);
		g_string_append_printf(log->lines, "LOST %" PRIu64 " events\n", lost);
	}
}

static void log_flush(struct consumer *consumer)
{
	struct log *log = (struct log *)consumer;

	if (!log->error && !write_all(log->output->fd, log->lines->str, log->lines->len))
		log->error = errno;
	g_string_truncate(log->lines, 0);
}

static void log_take(struct consumer *consumer, const struct ordered_record *record)
{
	struct log *log = (struct log *)consumer;

	if (record->header->type == PERF_RECORD_SAMPLE)
		print_sample(log, record->event, &record->sample, record->tasks);
	else if (record->header->type == PERF_RECORD_LOST)
		print_loss(log, record);
	if (log->lines->len >= MOST_PENDING)
		log_flush(consumer);
}

static bool prints_kernel_functions(const struct counters *counters)
{
	u32 i;

	for (i = 0; i < counters->len; i++) {
		const struct event *event = counters->all[i].event;

		if (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
			return true;
		if (event->format &&
		    g_regex_match_simple("%p[sSfF]", event->format, G_REGEX_RAW, 0))
			return true;
	}
	return false;
}

/* The log wants no maps, so the source fetches no symbols; it may need kallsyms all the same. */
static bool log_open(struct consumer *consumer, struct live_source *live, GError **error)
{
	struct kernel *kernel = kernel_new(live->target, prints_kernel_functions(live->counters),
					   error);
	g_autofree char *kallsyms = kernel ? cache_find(&kernel->id, "kallsyms") : NULL;
	struct log *log = (struct log *)consumer;

	log->live = live;
	log->output = kernel ? output_create(log->path, error) : NULL;
	if (log->output)
		log->formats = formats_new(live->counters, kallsyms);
	kernel_free(kernel);
	return log->output;
}

static bool log_is_over(struct consumer *consumer)
{
	struct log *log = (struct log *)consumer;

	return log->error || reader_has_quit(log->output->fd);
}

static bool log_finish(struct consumer *consumer, GError **error)
{
	struct log *log = (struct log *)consumer;
	struct live_source *live = log->live;

	log_flush(consumer);
	live_summarize(live, "traced", live->stats, live->bytes);
	return !log->error || log->error == EPIPE ||
	       fail(error, log->error, "cannot print the log: %s", g_strerror(log->error));
}

static void log_free(struct consumer *consumer)
{
	struct log *log = (struct log *)consumer;

	formats_free(log->formats);
	output_free(log->output);
	g_string_free(log->lines, true);
	g_free(log);
}

struct consumer *log_new(const struct options *options)
{
	static const struct consumer_ops ops = {
		.take = log_take,
		.end_round = log_flush,
		.open = log_open,
		.is_over = log_is_over,
		.finish = log_finish,
		.free = log_free,
	};
	struct log *log = g_new0(struct log, 1);

	log->consumer = (struct consumer) { .ops = &ops, .wants = WANT_ORDER | WANT_LOW_LATENCY };
	log->path = options->output ?: "-";
	log->json = options->json;
	log->lines = g_string_new(NULL);

	/* A command's output may mix with a log for people, but not with one for programs. */
	if (log->json && !strcmp(log->path, "-"))
		log->consumer.wants |= WANT_STDOUT;
	return &log->consumer;
}
