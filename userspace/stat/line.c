// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "stat/line.h"
#include "util/message.h"

#define COUNT_WIDTH	18
#define NAME_WIDTH	32
#define METRIC_WIDTH	35

static int count_decimals(const struct event *event)
{
	return floor(event->scale) == event->scale ? 0 : 2;
}

static void print_text_metric(FILE *out, const struct metric *metric)
{
	g_autofree char *text = NULL;

	if (!metric->unit)
		text = g_strdup("");
	else if (metric->decimals == 2)
		text = g_strdup_printf(" # %7.2f%c %s", metric->value,
				       metric->is_percent ? '%' : ' ', metric->unit);
	else
		text = g_strdup_printf(" # %8.*f %s%s", metric->decimals, metric->value,
				       metric->is_percent ? "% " : "", metric->unit);
	fprintf(out, "%-*s", METRIC_WIDTH, text);
}

static void print_text(const struct stat_layout *layout, const struct stat_line *line,
		       const char *name, const char *cgroup)
{
	FILE *out = layout->out;

	if (line->time)
		fprintf(out, "%16s ", line->time);
	if (line->cpu >= 0)
		fprintf(out, "CPU%-7d ", line->cpu);
	if (line->missing)
		fprintf(out, "%*s", COUNT_WIDTH, line->missing);
	else
		fprintf(out, "%'*.*f", COUNT_WIDTH, count_decimals(line->event), line->count);

	fprintf(out, " %-*s %-*s", layout->unit_width, line->event->unit ?: "", NAME_WIDTH, name);
	if (layout->has_cgroups)
		fprintf(out, " %s", cgroup);
	print_text_metric(out, &line->metric);
	if (line->error > 0)
		fprintf(out, "  ( +-%6.2f%% )", line->error);
	if (line->share < 100)
		fprintf(out, "  (%.2f%%)", line->share);
}

/* This output is for scripts, so it has a decimal point whatever the locale. */
static const char *format_number(char buffer[G_ASCII_DTOSTR_BUF_SIZE], int decimals, double value)
{
	char format[sizeof("%.-2147483648f")];

	snprintf(format, sizeof(format), "%%.%df", decimals);
	return g_ascii_formatd(buffer, G_ASCII_DTOSTR_BUF_SIZE, format, value);
}

static void print_csv(const struct stat_layout *layout, const struct stat_line *line,
		      const char *name, const char *cgroup)
{
	const struct metric *metric = &line->metric;
	char number[G_ASCII_DTOSTR_BUF_SIZE];
	const char *sep = layout->separator;
	FILE *out = layout->out;

	if (line->time)
		fprintf(out, "%16s%s", line->time, sep);
	if (line->cpu >= 0)
		fprintf(out, "CPU%d%s", line->cpu, sep);
	fputs(line->missing ?: format_number(number, count_decimals(line->event), line->count),
	      out);
	fprintf(out, "%s%s%s%s", sep, line->event->unit ?: "", sep, name);
	if (layout->has_cgroups)
		fprintf(out, "%s%s", sep, cgroup);
	if (layout->has_error)
		fprintf(out, "%s%s%%", sep, format_number(number, 2, line->error));
	fprintf(out, "%s%s", sep, format_number(number, 0, line->running));
	fprintf(out, "%s%s", sep, format_number(number, 2, line->share));
	fprintf(out, "%s%s%s%s", sep,
		metric->unit ? format_number(number, metric->decimals, metric->value) : "", sep,
		metric->unit ?: "");
}

/* @text has no control characters. */
static void print_json_text(FILE *out, const char *key, const char *text, const char *end)
{
	fprintf(out, "\"%s\" : \"", key);
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			fputc('\\', out);
		fputc(*text, out);
	}
	fprintf(out, "\"%s", end);
}

static void print_json_number(FILE *out, const char *key, int decimals, double value)
{
	char number[G_ASCII_DTOSTR_BUF_SIZE];

	fprintf(out, "\"%s\" : %s, ", key, format_number(number, decimals, value));
}

static void print_json(const struct stat_layout *layout, const struct stat_line *line,
		       const char *name, const char *cgroup)
{
	char number[G_ASCII_DTOSTR_BUF_SIZE];
	FILE *out = layout->out;

	fputc('{', out);
	if (line->time)
		fprintf(out, "\"interval\" : %s, ", line->time);
	if (line->cpu >= 0)
		fprintf(out, "\"cpu\" : \"%d\", ", line->cpu);
	print_json_text(out, "counter-value",
			line->missing ?: format_number(number, 6, line->count), ", ");
	print_json_text(out, "unit", line->event->unit ?: "", ", ");
	print_json_text(out, "event", name, ", ");
	if (layout->has_cgroups)
		print_json_text(out, "cgroup", cgroup, ", ");
	if (layout->has_error)
		print_json_number(out, "variance", 2, line->error);
	print_json_number(out, "event-runtime", 0, line->running);
	print_json_number(out, "pcnt-running", 2, line->share);
	print_json_number(out, "metric-value", 6, line->metric.value);
	print_json_text(out, "metric-unit", line->metric.unit ?: "", "}");
}

void stat_line_print(const struct stat_layout *layout, const struct stat_line *line)
{
	g_autofree char *cgroup = escape(line->event->cgroup ?: "");
	g_autofree char *name = escape(line->event->name);

	if (layout->json)
		print_json(layout, line, name, cgroup);
	else if (layout->separator)
		print_csv(layout, line, name, cgroup);
	else
		print_text(layout, line, name, cgroup);
	fputc('\n', layout->out);
}
