// SPDX-License-Identifier: GPL-2.0
#include "stat/report.h"
#include "stat/table.h"
#include "util/io.h"
#include "util/message.h"

#define HEADING_EVERY	25	/* intervals */
#define CLEAR_SCREEN	"\033[H\033[2J"

struct report {
	const struct options *options;
	struct stat_layout layout;
	const char *kind;	/* of the names or ids in @subject */
	char *subject;

	struct sums *interval;
	unsigned int intervals;
	uint64_t last_elapsed;

	struct sums *runs;
	GArray *seconds;	/* of double, for each run */
	struct run_times last_run;
};

struct report *report_new(const struct options *options, const struct plan *plan,
			  struct places *places, const char *subject, FILE *out)
{
	struct report *report = g_new0(struct report, 1);
	struct stat_layout *layout = &report->layout;

	report->options = options;
	report->kind = options->pids->len ? "process id " : options->tids->len ? "thread id " :
		       options->comms.count ? "process name " : "";
	report->subject = escape(subject);
	report->interval = sums_new(options, plan, places);
	report->runs = sums_new(options, plan, places);
	report->seconds = g_array_new(false, false, sizeof(double));

	layout->out = out;
	layout->separator = options->separator;
	layout->json = options->json;
	layout->groups_digits = !options->no_big_num;
	layout->has_cgroups = options->cgroups || options->each_cgroup;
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
	sums_free(report->interval);
	sums_free(report->runs);
	g_array_unref(report->seconds);
	g_free(report->subject);
	g_free(report);
}

static bool is_text(const struct report *report)
{
	return !report->layout.json && !report->layout.separator;
}

/* As in perf, a time goes to the first CPU or thread. */
static void add_tool_readings(const struct plan *plan, GPtrArray *readings,
			      const struct run_times *times)
{
	int where = ANYWHERE;

	for (unsigned int i = readings->len; i--;) {
		const GArray *each = readings->pdata[i];

		if (each->len)
			where = g_array_index(each, struct reading, 0).where;
	}

	for (unsigned int i = 0; i < readings->len; i++) {
		const struct event *event = plan->events->pdata[i];
		uint64_t elapsed = times->ns[TOOL_DURATION];
		struct reading reading = { where, 0, elapsed, elapsed };

		if (event->role != EVENT_TOOL ||
		    (event->attr.config != TOOL_DURATION && !times->has_usage))
			continue;
		reading.value = times->ns[event->attr.config % NR_TOOLS];
		g_array_append_val(g_array_set_size(readings->pdata[i], 0), reading);
	}
}

void report_interval(struct report *report, GPtrArray *readings, const struct run_times *times)
{
	uint64_t elapsed = MAX(times->ns[TOOL_DURATION], report->last_elapsed);
	g_autofree char *time = g_strdup_printf("%llu.%09llu", elapsed / NS_PER_S,
						elapsed % NS_PER_S);
	bool clears = report->options->interval_clear && is_text(report);
	const struct stat_table table = {
		&report->layout, report->interval, time, (double)(elapsed - report->last_elapsed),
		clears ||
		!(is_text(report) ? report->intervals % HEADING_EVERY : report->intervals),
	};

	add_tool_readings(report->interval->plan, readings, times);
	sums_clear(report->interval);
	sums_add(report->interval, readings);
	if (clears)
		fputs(CLEAR_SCREEN, report->layout.out);
	stat_table_print(&table);
	fflush(report->layout.out);
	report->intervals++;
	report->last_elapsed = elapsed;
}

void report_add_run(struct report *report, GPtrArray *readings, const struct run_times *times)
{
	double seconds = (double)times->ns[TOOL_DURATION] / NS_PER_S;

	add_tool_readings(report->runs->plan, readings, times);
	sums_add(report->runs, readings);
	g_array_append_val(report->seconds, seconds);
	report->last_run = *times;

	/* The next run counts from zero. */
	sums_restart(report->runs);
	sums_restart(report->interval);
	report->last_elapsed = 0;
}

static void print_heading(const struct report *report)
{
	FILE *out = report->layout.out;

	fprintf(out, "\n Performance counter stats for %s'%s'", report->kind, report->subject);
	if (report->seconds->len > 1)
		fprintf(out, " (%u runs)", report->seconds->len);
	fputs(":\n\n", out);
}

/* A bar has a mark for each 5% that its run is off the mean. */
static void print_each_run(const struct report *report, double mean, int decimals)
{
	g_autofree char *example = g_strdup_printf("%18.*f", decimals, mean);
	int indent = (int)strspn(example, " ");
	FILE *out = report->layout.out;

	fprintf(out, "%*s# Table of individual measurements:\n", indent, "");
	for (unsigned int i = 0; i < report->seconds->len; i++) {
		double run = g_array_index(report->seconds, double, i);
		g_autofree char *bar =
			g_strnfill(1 + (gsize)fmin(fabs(20 * (run - mean) / run), 60), '#');

		fprintf(out, "%18.*f (%+.*f) %s\n", decimals, run, decimals, run - mean, bar);
	}
	fprintf(out, "\n%*s# Final result:\n", indent, "");
}

static void print_one_time(const struct report *report, double elapsed)
{
	const struct run_times *times = &report->last_run;
	FILE *out = report->layout.out;

	fprintf(out, "%18.9f seconds time elapsed\n\n", elapsed);
	if (times->has_usage && report->seconds->len == 1 && !options_have_scope(report->options))
		fprintf(out, "%18.9f seconds user\n%18.9f seconds sys\n\n\n",
			(double)times->ns[TOOL_USER] / NS_PER_S,
			(double)times->ns[TOOL_SYSTEM] / NS_PER_S);
}

static void print_times(const struct report *report, const struct series *elapsed)
{
	double error = series_error(elapsed);
	FILE *out = report->layout.out;
	int decimals;

	if (!report->options->null_run)
		fputc('\n', out);
	if (error <= 0) {
		print_one_time(report, elapsed->mean);
		return;
	}

	/* Three digits of the error are all that mean anything. */
	decimals = CLAMP((int)ceil(-log10(error)) + 2, 2, 9);
	if (report->options->table)
		print_each_run(report, elapsed->mean, decimals);
	fprintf(out, "%18.*f +- %.*f seconds time elapsed  ( +-%6.2f%% )\n\n", decimals,
		elapsed->mean, decimals, error, series_error_percent(elapsed));
}

static void print_runs(const struct report *report)
{
	const struct options *options = report->options;
	bool is_marked = options->summary && options->separator && !options->no_csv_summary;
	struct stat_layout layout = report->layout;
	struct stat_table table = { &layout, report->runs, is_marked ? "summary" : NULL, 0, true };
	struct series elapsed = {};

	for (unsigned int i = 0; i < report->seconds->len; i++)
		series_add(&elapsed, g_array_index(report->seconds, double, i));
	table.elapsed = elapsed.mean * NS_PER_S;
	layout.has_error = options->repeat > 1;

	if (is_text(report))
		print_heading(report);
	stat_table_print(&table);
	if (is_text(report))
		print_times(report, &elapsed);
	fflush(layout.out);
}

void report_finish(struct report *report)
{
	if (report->seconds->len && (!report->intervals || report->options->summary))
		print_runs(report);
	g_array_set_size(report->seconds, 0);
	sums_clear(report->runs);
}
