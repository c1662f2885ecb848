// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "data/output.h"
#include "names/backlog.h"
#include "pipeline/summary.h"
#include "trace/calls.h"
#include "trace/log.h"
#include "trace/payload.h"
#include "util/message.h"

#define MOST_PENDING	(64 << 10)

struct log {
	struct consumer consumer;
	struct live_source *live;
	struct formats *formats;
	struct calls *calls;	/* NULL unless system calls are traced */
	const char *path;
	struct output *output;	/* for its descriptor alone: lines are not records */
	bool json;
	int error;
	GString *lines;

	/* With call chains, each line waits here for its names. */
	struct backlog *backlog;
	GString *line;
};

/* The frames go on the event's own line, innermost first. */
static void describe_chain(struct log *log, const struct late_sample *sample)
{
	struct fields frames = { log->lines, log->json, !log->json };

	if (log->json)
		g_string_append(log->lines, ",\"callchain\":[");
	for (u32 i = 0; i < sample->nr_frames; i++) {
		const struct stack_frame *frame = &sample->frames[i];
		char hex[sizeof("0x") + 2 * sizeof(u64)];

		if (!log->json)
			g_string_append(log->lines, " <-");
		snprintf(hex, sizeof(hex), "0x%" PRIx64, frame->address);
		fields_add_text(&frames, NULL, frame_function(frame, sample->time) ?:
				formats_function(log->formats, frame->address) ?: hex);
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

static void describe_sample(struct log *log, const struct event *event,
			    const struct sample *sample, const struct tasks *tasks)
{
	const char *comm = tasks_comm_to_show(tasks, sample->tid);
	struct fields fields = { log->line, log->json, false }, payload = fields;

	if (log->json) {
		start_object(&fields, sample->time, sample->cpu);
		fields_add_number(&fields, "pid", (int)sample->pid, true);
		fields_add_number(&fields, "tid", (int)sample->tid, true);
		fields_add_text(&fields, "comm", comm);
		fields_add_text(&fields, "event", event->name);
		g_string_append(log->line, ",\"fields\":{");
	} else {
		g_autofree char *name = escape(comm);
		g_autofree char *task = g_strdup_printf("%s %7d", name, (int)sample->tid);

		start_line(log->line, task, sample->time, sample->cpu);
		fields_add_text(&fields, NULL, event->name);
		g_string_append(log->line, ": ");
	}
	payload_describe(log->formats, event, sample, &payload);
	if (log->json)
		g_string_append_c(log->line, '}');
}

static void describe_loss(struct log *log, const struct ordered_record *record)
{
	u64 lost = load_u64((const u8 *)(record->header + 1) + sizeof(u64));
	struct fields fields = { log->line, true, false };

	if (log->json) {
		start_object(&fields, record->sample.time, record->sample.cpu);
		fields_add_number(&fields, "lost", lost, false);
	} else {
		start_line(log->line, "", record->sample.time, record->sample.cpu);
		g_string_append_printf(log->line, "LOST %" PRIu64 " events", lost);
	}
}

static void log_flush(struct log *log)
{
	if (!log->error && !write_all(log->output->fd, log->lines->str, log->lines->len))
		log->error = errno;
	g_string_truncate(log->lines, 0);
}

static void print_line(void *data, const struct late_sample *sample)
{
	struct log *log = data;

	g_string_append(log->lines, sample->text);
	if (sample->nr_frames)
		describe_chain(log, sample);
	g_string_append(log->lines, log->json ? "}\n" : "\n");
	if (log->lines->len >= MOST_PENDING)
		log_flush(log);
}

/* A call that has not returned has no @record. */
static void add_line(void *data, const char *text, const struct ordered_record *record)
{
	static const struct perf_event_header nothing;
	struct log *log = data;
	const struct ordered_record none = { .header = &nothing, .tasks = log->consumer.tasks };

	if (log->backlog && record)
		backlog_add(log->backlog, record,
			    record->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN, text);
	else if (log->backlog)
		backlog_add(log->backlog, &none, false, text);
	else
		print_line(log, &(struct late_sample){ .text = text });
}

static void log_take(struct consumer *consumer, const struct ordered_record *record)
{
	struct log *log = (struct log *)consumer;
	u32 type = record->header->type;

	if (type == PERF_RECORD_SAMPLE && record->event->call_role) {
		calls_take(log->calls, record);
		return;
	}

	/* The exit that follows a loss may be another call's. */
	if (type == PERF_RECORD_LOST && log->calls)
		calls_flush(log->calls);

	g_string_truncate(log->line, 0);
	if (type == PERF_RECORD_SAMPLE)
		describe_sample(log, record->event, &record->sample, record->tasks);
	else if (type == PERF_RECORD_LOST)
		describe_loss(log, record);
	else
		return;
	add_line(log, log->line->str, record);
}

static void log_sideband(struct consumer *consumer, const struct record_copy *copy)
{
	struct log *log = (struct log *)consumer;

	if (log->backlog)
		backlog_sideband(log->backlog, copy);
}

static void log_end_round(struct consumer *consumer)
{
	struct log *log = (struct log *)consumer;

	if (log->backlog)
		backlog_end_round(log->backlog);
	else
		log_flush(log);
}

static bool log_poll(struct consumer *consumer, GError **error)
{
	struct log *log = (struct log *)consumer;
	bool ok = !log->backlog || backlog_poll(log->backlog, error);

	if (log->backlog && log->lines->len)
		log_flush(log);
	return ok;
}

/* With -B or -N the source fetches no symbols, and the kernel's frames are named by these. */
static bool needs_kallsyms(const struct live_source *live)
{
	for (u32 i = 0; i < live->counters->len; i++) {
		const struct event *event = live->counters->all[i].event;

		if (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN && !live->files->fetching)
			return true;
		if (event->format &&
		    g_regex_match_simple("%p[sSfF]", event->format, G_REGEX_RAW, 0))
			return true;
	}
	return false;
}

static bool log_open(struct consumer *consumer, struct live_source *live, GError **error)
{
	struct kernel *kernel = kernel_new(live->target, needs_kallsyms(live), error);
	g_autofree char *kallsyms = kernel ? cache_find(&kernel->id, "kallsyms") : NULL;
	struct log *log = (struct log *)consumer;

	log->live = live;
	log->output = kernel ? output_create(log->path, error) : NULL;
	if (log->output)
		log->formats = formats_new(live->counters, kallsyms);
	if (consumer->wants & WANT_MAPS)
		log->backlog = backlog_new(live, print_line, log);
	kernel_free(kernel);
	if (!log->output || !live->counters->plan->syscalls)
		return log->output;

	log->calls = calls_new(live, add_line, log, error);
	return log->calls;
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

	if (log->calls)
		calls_flush(log->calls);
	if (log->backlog)
		backlog_finish(log->backlog);
	if (log->calls)
		calls_summarize(log->calls, log->lines);
	log_flush(log);
	live_summarize(live, "traced", live->stats, live->bytes);
	if (!live->stats->samples && !live->options->events->len && !log->calls)
		message_info("no marker came; for system calls, use --syscalls, -e openat,close or -s");
	if (log->backlog && live->files->fetching)
		backlog_summarize(log->backlog);
	return !log->error || log->error == EPIPE ||
	       fail(error, log->error, "cannot print the log: %s", g_strerror(log->error));
}

static void log_free(struct consumer *consumer)
{
	struct log *log = (struct log *)consumer;

	calls_free(log->calls);
	formats_free(log->formats);
	output_free(log->output);
	backlog_free(log->backlog);
	g_string_free(log->line, true);
	g_string_free(log->lines, true);
	g_free(log);
}

/* The source must know this before the events have been parsed. */
static bool may_have_chains(const struct options *options)
{
	for (guint i = 0; i < options->events->len; i++) {
		const struct event_option *event = options->events->pdata[i];

		if (strstr(event->text, "call-graph") || strstr(event->text, "max-stack"))
			return true;
	}
	return options->callgraph;
}

struct consumer *log_new(const struct options *options)
{
	static const struct consumer_ops ops = {
		.take = log_take,
		.sideband = log_sideband,
		.end_round = log_end_round,
		.open = log_open,
		.poll = log_poll,
		.is_over = log_is_over,
		.finish = log_finish,
		.free = log_free,
	};
	struct log *log = g_new0(struct log, 1);

	log->consumer = (struct consumer) { .ops = &ops, .wants = WANT_ORDER | WANT_LOW_LATENCY };
	log->path = options->output ?: "-";
	log->json = options->json;
	log->lines = g_string_new(NULL);
	log->line = g_string_new(NULL);
	if (may_have_chains(options))
		log->consumer.wants |= BACKLOG_WANTS;

	/* A command's output may mix with a log for people, but not with one for programs. */
	if (log->json && !strcmp(log->path, "-"))
		log->consumer.wants |= WANT_STDOUT;
	return &log->consumer;
}
