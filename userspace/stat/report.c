// SPDX-License-Identifier: GPL-2.0
/* From readings to the figures of each line: differences, scaling, sums and means. */
#include <math.h>
#include <perfnet/wire.h>

#include "stat/line.h"
#include "stat/report.h"
#include "util/io.h"
#include "util/message.h"

#define HEADING_EVERY	25	/* intervals */

/* A running mean and variance, by Welford's method. */
struct series {
	unsigned int length;
	double mean;
	double squares;
};

/* One event on one CPU, or on all. */
struct cell {
	bool is_read;
	struct reading last;	/* at the end of the previous interval; only for one CPU */
	double value;		/* these three are sums over the present run or interval */
	double enabled;
	double running;
	struct series values;
	double total_enabled;
	double total_running;
};

struct report {
	const struct plan *plan;
	struct stat_layout layout;
	const char *kind;	/* of the ids in @subject */
	char *subject;
	bool per_cpu;

	/* A column has a cell for each event. Its index is CPU + 1; a CPU never seen has NULL. */
	GPtrArray *columns;
	struct cell *sums;
	double *counts;		/* room for counts_of() */

	struct series elapsed;
	unsigned int intervals;
	uint64_t last_elapsed;
};

static void series_add(struct series *series, double value)
{
	double step = value - series->mean;

	series->mean += step / ++series->length;
	series->squares += step * (value - series->mean);
}

/* The standard error of the mean, as perf shows it. */
static double series_error(const struct series *series)
{
	if (series->length < 2)
		return 0;
	return sqrt(series->squares / (series->length - 1) / series->length);
}

static double series_error_percent(const struct series *series)
{
	return series->mean > 0 ? 100 * series_error(series) / series->mean : 0;
}

struct report *report_new(const struct options *options, const struct plan *plan,
			  const char *subject, FILE *out)
{
	struct report *report = g_new0(struct report, 1);
	struct stat_layout *layout = &report->layout;

	report->plan = plan;
	report->kind = options->pids->len ? "process id " : options->tids->len ? "thread id " : "";
	report->subject = escape(subject);
	report->per_cpu = options->per_cpu;
	report->columns = g_ptr_array_new_with_free_func(g_free);
	report->sums = g_new0(struct cell, plan->events->len);
	report->counts = g_new(double, plan->events->len);

	layout->out = out;
	layout->separator = options->separator;
	layout->json = options->json;
	layout->has_cgroups = options->cgroups;
	layout->has_error = options->repeat > 1 && !options->interval_ms;
	layout->unit_width = strlen("unit");
	for (unsigned int i = 0; i < plan->events->len; i++) {
		const struct event *event = plan->events->pdata[i];

		layout->unit_width = MAX(layout->unit_width, (int)strlen(event->unit ?: ""));
	}
	return report;
}

void report_free(struct report *report)
{
	if (!report)
		return;
	g_ptr_array_unref(report->columns);
	g_free(report->sums);
	g_free(report->counts);
	g_free(report->subject);
	g_free(report);
}

static bool is_text(const struct report *report)
{
	return !report->layout.json && !report->layout.separator;
}

static struct cell *column_of(struct report *report, int cpu)
{
	unsigned int index = CLAMP(cpu, -1, PERFNET_MAX_CPUS - 1) + 1;

	if (index >= report->columns->len)
		g_ptr_array_set_size(report->columns, (int)index + 1);
	if (!report->columns->pdata[index])
		report->columns->pdata[index] = g_new0(struct cell, report->plan->events->len);
	return report->columns->pdata[index];
}

static void visit_cells(struct report *report, void (*visit)(struct cell *cell))
{
	for (unsigned int i = 0; i < report->plan->events->len; i++) {
		visit(&report->sums[i]);
		for (unsigned int j = 0; j < report->columns->len; j++)
			if (report->columns->pdata[j])
				visit((struct cell *)report->columns->pdata[j] + i);
	}
}

static void cell_reset_last(struct cell *cell)
{
	cell->last = (struct reading){ };
}

static void cell_reset_runs(struct cell *cell)
{
	*cell = (struct cell){ .is_read = cell->is_read, .last = cell->last };
}

static void cell_end_run(struct cell *cell)
{
	series_add(&cell->values, cell->value);
	cell->total_enabled += cell->enabled;
	cell->total_running += cell->running;
	cell->value = 0;
	cell->enabled = 0;
	cell->running = 0;
}

/* A counter that had to share the hardware is scaled up to the time it was enabled. */
static void add_reading(struct cell *cell, const struct reading *reading)
{
	double value = (double)reading->value;

	if (reading->running && reading->running < reading->enabled)
		value = round(value * (double)reading->enabled / (double)reading->running);
	cell->is_read = true;
	cell->value += value;
	cell->enabled += (double)reading->enabled;
	cell->running += (double)reading->running;
}

static uint64_t count_delta(uint64_t now, uint64_t before)
{
	return now > before ? now - before : 0;
}

static void add_event(struct report *report, unsigned int index, const GArray *readings)
{
	for (unsigned int i = 0; i < readings->len; i++) {
		const struct reading *now = &g_array_index(readings, struct reading, i);
		struct cell *cell = column_of(report, now->cpu) + index;
		struct reading step = {
			.value = count_delta(now->value, cell->last.value),
			.enabled = count_delta(now->enabled, cell->last.enabled),
			.running = count_delta(now->running, cell->last.running),
		};

		add_reading(cell, &step);
		add_reading(&report->sums[index], &step);
	}
	for (unsigned int i = 0; i < readings->len; i++) {
		const struct reading *now = &g_array_index(readings, struct reading, i);

		column_of(report, now->cpu)[index].last = *now;
	}
}

/* A task's event on one CPU is enabled for as long as the task runs on any. */
static GArray *join_cpus(const GArray *readings)
{
	GArray *joined = g_array_new(false, false, sizeof(struct reading));
	struct reading sum = { .cpu = -1 };

	for (unsigned int i = 0; i < readings->len; i++) {
		const struct reading *part = &g_array_index(readings, struct reading, i);

		sum.value += part->value;
		sum.running += part->running;
		sum.enabled = MAX(sum.enabled, part->enabled);
	}
	return g_array_append_vals(joined, &sum, !!readings->len);
}

static void add_readings(struct report *report, const GPtrArray *readings)
{
	for (unsigned int i = 0; i < report->plan->events->len; i++) {
		g_autoptr(GArray) joined = report->plan->scope == SCOPE_SYSTEM ? NULL :
					   join_cpus(readings->pdata[i]);

		add_event(report, i, joined ?: readings->pdata[i]);
	}
	visit_cells(report, cell_end_run);
}

static const double *counts_of(const struct report *report, const struct cell *column)
{
	for (unsigned int i = 0; i < report->plan->events->len; i++)
		report->counts[i] = column[i].total_running > 0 ? column[i].values.mean : NAN;
	return report->counts;
}

static void print_cell(const struct report *report, const struct cell *column, unsigned int index,
		       struct stat_line line, double elapsed)
{
	const double *counts = counts_of(report, column);
	const struct cell *cell = &column[index];

	line.event = report->plan->events->pdata[index];
	if (isnan(counts[index]))
		line.missing = cell->is_read ? "<not counted>" : "<not supported>";
	line.count = cell->values.mean * line.event->scale;
	line.error = series_error_percent(&cell->values);
	line.running = cell->total_running / MAX(cell->values.length, 1);
	line.share = cell->total_running < cell->total_enabled ?
		     100 * cell->total_running / cell->total_enabled : 100;
	line.metric = metric_derive(report->plan, counts, index, elapsed);
	stat_line_print(&report->layout, &line);
}

/* An event that nothing supports gets a line for each CPU, so that the columns stay in place. */
static void print_per_cpu(const struct report *report, unsigned int index, struct stat_line line,
			  double elapsed)
{
	for (unsigned int i = 0; i < report->columns->len; i++) {
		const struct cell *column = report->columns->pdata[i];

		line.cpu = (int)i - 1;
		if (column && (column[index].is_read || !report->sums[index].is_read))
			print_cell(report, column, index, line, elapsed);
	}
}

static void print_events(const struct report *report, const char *time, double elapsed)
{
	const struct stat_line line = { .time = time, .cpu = -1 };

	for (unsigned int i = 0; i < report->plan->events->len; i++) {
		if (report->per_cpu && report->columns->len)
			print_per_cpu(report, i, line, elapsed);
		else
			print_cell(report, report->sums, i, line, elapsed);
	}
}

void report_interval(struct report *report, const GPtrArray *readings, uint64_t elapsed)
{
	g_autofree char *time = g_strdup_printf("%llu.%09llu", elapsed / NS_PER_S,
						elapsed % NS_PER_S);

	if (is_text(report) && report->intervals % HEADING_EVERY == 0)
		fprintf(report->layout.out, "#%15s %s%18s %*s events\n", "time",
			report->per_cpu ? "CPU        " : "", "counts", report->layout.unit_width,
			"unit");
	report->intervals++;

	visit_cells(report, cell_reset_runs);
	add_readings(report, readings);
	print_events(report, time, (double)count_delta(elapsed, report->last_elapsed));
	report->last_elapsed = elapsed;
	fflush(report->layout.out);
}

void report_add_run(struct report *report, const GPtrArray *readings, uint64_t elapsed)
{
	add_readings(report, readings);
	series_add(&report->elapsed, (double)elapsed / NS_PER_S);

	/* The next run counts from zero. */
	visit_cells(report, cell_reset_last);
	report->last_elapsed = 0;
}

static void print_heading(const struct report *report)
{
	FILE *out = report->layout.out;

	fprintf(out, "\n Performance counter stats for %s'%s'", report->kind, report->subject);
	if (report->elapsed.length > 1)
		fprintf(out, " (%u runs)", report->elapsed.length);
	fputs(":\n\n", out);
}

static void print_elapsed(const struct report *report)
{
	const struct series *elapsed = &report->elapsed;
	double error = series_error(elapsed);
	FILE *out = report->layout.out;
	int decimals;

	if (error <= 0) {
		fprintf(out, "\n%18.9f seconds time elapsed\n\n", elapsed->mean);
		return;
	}

	/* Three digits of the error are all that mean anything. */
	decimals = CLAMP((int)ceil(-log10(error)) + 2, 2, 9);
	fprintf(out, "\n%18.*f +- %.*f seconds time elapsed  ( +-%6.2f%% )\n\n", decimals,
		elapsed->mean, decimals, error, series_error_percent(elapsed));
}

void report_finish(struct report *report)
{
	if (report->intervals || !report->elapsed.length)
		return;

	if (is_text(report))
		print_heading(report);
	print_events(report, NULL, report->elapsed.mean * NS_PER_S);
	if (is_text(report))
		print_elapsed(report);
	fflush(report->layout.out);
}
