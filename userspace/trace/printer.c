// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "data/output.h"
#include "trace/decode.h"
#include "trace/marker.h"
#include "trace/printer.h"
#include "util/message.h"

#define MOST_PENDING	(64 << 10)

struct printer {
	struct decoder *decoder;
	struct output *output;	/* for its descriptor alone: lines are not records */
	u64 sample_type;
	bool json;
	int error;
	GString *lines;
};

bool printer_needs_kallsyms(const struct plan *plan)
{
	guint i;

	for (i = 0; i < plan->events->len; i++) {
		const struct event *event = plan->events->pdata[i];

		if (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
			return true;
		if (event->format &&
		    g_regex_match_simple("%p[sSfF]", event->format, G_REGEX_RAW, 0))
			return true;
	}
	return false;
}

struct printer *printer_new(const struct counters *counters, const struct options *options,
			    const struct kernel *kernel, GError **error)
{
	g_autofree char *kallsyms = cache_find(&kernel->id, "kallsyms");
	struct output *output = output_create(options->output ?: "-", error);
	struct printer *printer;

	if (!output)
		return NULL;

	printer = g_new0(struct printer, 1);
	printer->output = output;
	printer->decoder = decoder_new(counters, kallsyms);
	printer->sample_type = counters->all[0].event->attr.sample_type;
	printer->json = options->json;
	printer->lines = g_string_new(NULL);
	return printer;
}

void printer_free(struct printer *printer)
{
	if (!printer)
		return;

	decoder_free(printer->decoder);
	output_free(printer->output);
	g_string_free(printer->lines, true);
	g_free(printer);
}

static void describe(struct printer *printer, const struct event *event,
		     const struct sample *sample)
{
	struct fields fields = { printer->lines, printer->json, false };
	struct marker marker;

	if (event->role == EVENT_MARKER && marker_parse(sample, &marker)) {
		marker_describe(&marker, &fields);
	} else if (event->attr.sample_type & PERF_SAMPLE_RAW) {
		decoder_describe(printer->decoder, event, sample, &fields);
	} else {
		fields_add_address(&fields, "ip", sample->ip);
		if (event->attr.sample_type & PERF_SAMPLE_ADDR)
			fields_add_address(&fields, "addr", sample->address);
		fields_add_number(&fields, "period", sample->period, false);
	}
}

/* Innermost first, and on the event's own line. */
static void describe_chain(struct printer *printer, const struct sample *sample)
{
	struct fields frames = { printer->lines, printer->json, !printer->json };
	u64 i;

	if (printer->json)
		g_string_append(printer->lines, ",\"callchain\":[");
	for (i = 0; i < sample->chain_len; i++) {
		u64 address = load_u64(sample->chain + i * sizeof(u64));
		char hex[sizeof("0x") + 2 * sizeof(u64)];

		if (address >= PERF_CONTEXT_MAX)
			continue;
		if (!printer->json)
			g_string_append(printer->lines, " <-");
		snprintf(hex, sizeof(hex), "0x%" PRIx64, address);
		fields_add_text(&frames, NULL, decoder_function(printer->decoder, address) ?: hex);
	}
	if (printer->json)
		g_string_append_c(printer->lines, ']');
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

static void print_sample(struct printer *printer, const struct event *event,
			 const struct sample *sample, const struct tasks *tasks)
{
	const char *comm = tasks_comm(tasks, sample->tid) ?: sample->tid ? "?" : "swapper";
	struct fields fields = { printer->lines, printer->json, false };

	if (printer->json) {
		start_object(&fields, sample->time, sample->cpu);
		fields_add_number(&fields, "pid", (int)sample->pid, true);
		fields_add_number(&fields, "tid", (int)sample->tid, true);
		fields_add_text(&fields, "comm", comm);
		fields_add_text(&fields, "event", event->name);
		g_string_append(printer->lines, ",\"fields\":{");
	} else {
		g_autofree char *name = escape(comm);
		g_autofree char *task = g_strdup_printf("%s %7d", name, (int)sample->tid);

		start_line(printer->lines, task, sample->time, sample->cpu);
		fields_add_text(&fields, NULL, event->name);
		g_string_append(printer->lines, ": ");
	}
	describe(printer, event, sample);
	if (printer->json)
		g_string_append_c(printer->lines, '}');
	if (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
		describe_chain(printer, sample);
	g_string_append(printer->lines, printer->json ? "}\n" : "\n");
}

static void print_loss(struct printer *printer, const struct perf_event_header *record)
{
	u64 lost = load_u64((const u8 *)(record + 1) + sizeof(u64));
	struct fields fields = { printer->lines, true, false };
	struct trailer trailer;

	trailer_parse(printer->sample_type, (const u8 *)record, record->size, &trailer);
	if (printer->json) {
		start_object(&fields, trailer.time, trailer.cpu);
		fields_add_number(&fields, "lost", lost, false);
		g_string_append(printer->lines, "}\n");
	} else {
		start_line(printer->lines, "", trailer.time, trailer.cpu);
		g_string_append_printf(printer->lines, "LOST %" PRIu64 " events\n", lost);
	}
}

void printer_print(struct printer *printer, const struct event *event,
		   const struct perf_event_header *record, const struct tasks *tasks)
{
	struct sample sample;

	if (!event)
		print_loss(printer, record);
	else if (sample_parse(&event->attr, (const u8 *)record, record->size, &sample))
		print_sample(printer, event, &sample, tasks);
	if (printer->lines->len >= MOST_PENDING)
		printer_flush(printer);
}

void printer_flush(struct printer *printer)
{
	if (!printer->error &&
	    !write_all(printer->output->fd, printer->lines->str, printer->lines->len))
		printer->error = errno;
	g_string_truncate(printer->lines, 0);
}

bool printer_is_over(const struct printer *printer)
{
	return printer->error || reader_has_quit(printer->output->fd);
}

bool printer_finish(struct printer *printer, GError **error)
{
	printer_flush(printer);
	return !printer->error || printer->error == EPIPE ||
	       fail(error, printer->error, "cannot print the log: %s", g_strerror(printer->error));
}
