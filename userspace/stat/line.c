// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "stat/line.h"
#include "util/message.h"

#define TIME_WIDTH	16
#define COMM_WIDTH	16
#define CPUS_WIDTH	4
#define COUNT_WIDTH	18
#define NAME_WIDTH	32
#define METRIC_WIDTH	35
#define FIELD_WIDTH	20
#define NUMBER_SIZE	G_ASCII_DTOSTR_BUF_SIZE

static int count_decimals(const struct event *event)
{
	return floor(event->scale) == event->scale ? 0 : 2;
}

/* CSV and JSON are for scripts, so they have a decimal point whatever the locale. */
static const char *format_number(char buffer[static NUMBER_SIZE], int decimals, double value)
{
	char format[sizeof("%.-2147483648f")];

	snprintf(format, sizeof(format), "%%.%df", decimals);
	return g_ascii_formatd(buffer, NUMBER_SIZE, format, value);
}

/* @text has no control characters. */
static void print_json_string(FILE *out, const char *text)
{
	fputc('"', out);
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			fputc('\\', out);
		fputc(*text, out);
	}
	fputc('"', out);
}

/* *@first says whether the object has no member yet. */
static void print_json_key(FILE *out, bool *first, const char *key)
{
	fputs(*first ? "" : ", ", out);
	print_json_string(out, key);
	fputs(" : ", out);
	*first = false;
}

static void print_json_text(FILE *out, bool *first, const char *key, const char *text)
{
	print_json_key(out, first, key);
	print_json_string(out, text);
}

static void print_json_number(FILE *out, bool *first, const char *key, int decimals, double value)
{
	char number[NUMBER_SIZE];

	print_json_key(out, first, key);
	fputs(format_number(number, decimals, value), out);
}

/* Under -A, the core of a percore event stands in the place of a CPU. */
static bool shows_cpus(const struct stat_prefix *prefix)
{
	return prefix->place && place_kinds[prefix->place->kind].shows_cpus && prefix->cpus;
}

/* Opens the object. Returns whether that is still empty. */
static bool print_json_prefix(FILE *out, const struct stat_prefix *prefix)
{
	const struct place *place = prefix->place;
	bool first = true;

	fputc('{', out);
	if (prefix->time) {
		print_json_key(out, &first, "interval");
		fputs(prefix->time, out);
	}
	if (place)
		print_json_text(out, &first, place_kinds[place->kind].name,
				place->label + (place->kind == BY_CPU ? strlen("CPU") : 0));
	if (shows_cpus(prefix))
		print_json_number(out, &first, "counters", 0, prefix->cpus);
	return first;
}

static void print_prefix(const struct stat_layout *layout, const struct stat_prefix *prefix)
{
	const struct place *place = prefix->place;
	const char *sep = layout->separator ?: " ";
	int width = place && !layout->separator ? place_kinds[place->kind].width : 0, indent = 0;

	if (prefix->time)
		fprintf(layout->out, "%*s%s", TIME_WIDTH, prefix->time, sep);
	if (width && place->kind == BY_THREAD)
		indent = MAX(COMM_WIDTH - (int)(strrchr(place->label, '-') - place->label), 0);
	if (place)
		fprintf(layout->out, "%*s%-*s%s", indent, "", width - indent, place->label, sep);
	if (shows_cpus(prefix))
		fprintf(layout->out, "%*u%s", width ? CPUS_WIDTH : 0, prefix->cpus, sep);
}

static struct metric with_magnitude(struct metric metric)
{
	static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };

	for (size_t i = 1; metric.is_rate && metric.value > 1000 && i < G_N_ELEMENTS(units); i++) {
		metric.value /= 1000;
		g_strlcpy(metric.unit, units[i], sizeof(metric.unit));
	}
	return metric;
}

static void print_text_metric(FILE *out, const struct metric *metric)
{
	g_autofree char *text = NULL;

	if (!*metric->unit)
		text = g_strdup("");
	else if (metric->decimals == 2)
		text = g_strdup_printf(" # %7.2f%c %s", metric->value,
				       metric->is_percent ? '%' : ' ', metric->unit);
	else
		text = g_strdup_printf(" # %8.*f %s%s", metric->decimals, metric->value,
				       metric->is_percent ? "% " : "", metric->unit);
	fprintf(out, "%-*s", METRIC_WIDTH, text);
}

/* What the three forms share of one line. A further metric has a line with no count. */
struct parts {
	const struct stat_line *line;
	const char *name, *cgroup;
	struct metric metric;
	bool has_count, is_last;
};

static void print_text(const struct stat_layout *layout, const struct parts *parts)
{
	const struct stat_line *line = parts->line;
	FILE *out = layout->out;

	print_prefix(layout, &line->prefix);
	if (!parts->has_count || line->missing)
		fprintf(out, "%*s", COUNT_WIDTH, line->missing ?: "");
	else
		fprintf(out, layout->groups_digits ? "%'*.*f" : "%*.*f", COUNT_WIDTH,
			count_decimals(line->event), line->count);

	fprintf(out, " %-*s %-*s", layout->unit_width,
		parts->has_count ? line->event->unit ?: "" : "",
		NAME_WIDTH, parts->has_count ? parts->name : "");
	if (layout->has_cgroups)
		fprintf(out, " %s", parts->cgroup);
	print_text_metric(out, &parts->metric);
	if (line->error > 0 && parts->is_last)
		fprintf(out, "  ( +-%6.2f%% )", line->error);
	if (line->share < 100 && parts->is_last)
		fprintf(out, "  (%.2f%%)", line->share);
}

static void print_csv_count(const struct stat_layout *layout, const struct parts *parts)
{
	const struct stat_line *line = parts->line;
	const char *sep = layout->separator;
	FILE *out = layout->out;
	char number[NUMBER_SIZE];

	fputs(line->missing ?: format_number(number, count_decimals(line->event), line->count),
	      out);
	fprintf(out, "%s%s%s%s", sep, line->event->unit ?: "", sep, parts->name);
	if (layout->has_cgroups)
		fprintf(out, "%s%s", sep, parts->cgroup);
	if (layout->has_error)
		fprintf(out, "%s%s%%", sep, format_number(number, 2, line->error));
	fprintf(out, "%s%s", sep, format_number(number, 0, line->running));
	fprintf(out, "%s%s", sep, format_number(number, 2, line->share));
}

static void print_csv(const struct stat_layout *layout, const struct parts *parts)
{
	const struct metric *metric = &parts->metric;
	const char *sep = layout->separator;
	char number[NUMBER_SIZE];

	print_prefix(layout, &parts->line->prefix);
	if (parts->has_count)
		print_csv_count(layout, parts);
	for (int i = 0; !parts->has_count && i < 4 + layout->has_cgroups + layout->has_error; i++)
		fputs(sep, layout->out);
	fprintf(layout->out, "%s%s%s%s", sep,
		*metric->unit ? format_number(number, metric->decimals, metric->value) : "", sep,
		metric->unit);
}

static void print_json(const struct stat_layout *layout, const struct parts *parts)
{
	const struct stat_line *line = parts->line;
	FILE *out = layout->out;
	bool first = print_json_prefix(out, &line->prefix);
	char number[NUMBER_SIZE];

	if (parts->has_count) {
		print_json_text(out, &first, "counter-value",
				line->missing ?: format_number(number, 6, line->count));
		print_json_text(out, &first, "unit", line->event->unit ?: "");
		print_json_text(out, &first, "event", parts->name);
		if (layout->has_cgroups)
			print_json_text(out, &first, "cgroup", parts->cgroup);
		if (layout->has_error)
			print_json_number(out, &first, "variance", 2, line->error);
		print_json_number(out, &first, "event-runtime", 0, line->running);
		print_json_number(out, &first, "pcnt-running", 2, line->share);
	}
	print_json_number(out, &first, "metric-value", 6, parts->metric.value);
	print_json_text(out, &first, "metric-unit", parts->metric.unit);
	fputc('}', out);
}

void stat_line_print(const struct stat_layout *layout, const struct stat_line *line)
{
	g_autofree char *cgroup = escape(line->event->cgroup ?: "");
	g_autofree char *name = escape(line->name);
	struct parts parts = { .line = line, .name = name, .cgroup = cgroup };

	for (int i = 0; !parts.is_last; i++) {
		parts.metric = with_magnitude(line->metrics[i]);
		parts.has_count = !i;
		parts.is_last = i + 1 == MAX_METRICS || !*line->metrics[i + 1].unit;
		if (layout->json)
			print_json(layout, &parts);
		else if (layout->separator)
			print_csv(layout, &parts);
		else
			print_text(layout, &parts);
		fputc('\n', layout->out);
	}
}

static void print_text_heading_start(FILE *out, bool has_time, enum aggregation kind)
{
	const struct place_kind *about = &place_kinds[kind];

	if (has_time)
		fprintf(out, "#%*s ", TIME_WIDTH - 1, "time");
	if (kind == BY_THREAD)
		fprintf(out, "%*s-%-*s ", COMM_WIDTH, "comm", about->width - COMM_WIDTH - 1, "pid");
	else if (kind)
		fprintf(out, "%-*s ", about->width, kind == BY_CPU ? "CPU" : about->name);
	if (about->shows_cpus)
		fputs("cpus ", out);
}

void stat_line_print_heading(const struct stat_layout *layout, enum aggregation kind)
{
	print_text_heading_start(layout->out, true, kind);
	fprintf(layout->out, "%*s %*s events\n", COUNT_WIDTH, "counts", layout->unit_width, "unit");
}

static int field_width(const struct stat_field *field)
{
	return MAX((int)strlen(field->label), FIELD_WIDTH);
}

void stat_row_print_heading(const struct stat_layout *layout, bool has_time, enum aggregation kind,
			    const GArray *fields)
{
	const char *sep = layout->separator;
	FILE *out = layout->out;

	if (layout->json)
		return;

	if (!sep)
		print_text_heading_start(out, has_time, kind);
	if (sep && has_time)
		fprintf(out, "time%s", sep);
	if (sep && kind)
		fprintf(out, "%s%s", kind == BY_THREAD ? "comm-pid" : place_kinds[kind].name, sep);
	if (sep && place_kinds[kind].shows_cpus)
		fprintf(out, "cpus%s", sep);
	for (unsigned int i = 0; i < fields->len; i++) {
		const struct stat_field *field = &g_array_index(fields, struct stat_field, i);

		fprintf(out, "%*s%s", sep ? 0 : field_width(field), field->label, sep ?: " ");
	}
	fputc('\n', out);
}

void stat_row_print(const struct stat_layout *layout, const struct stat_prefix *prefix,
		    const GArray *fields)
{
	FILE *out = layout->out;
	bool first = layout->json && print_json_prefix(out, prefix);

	if (!layout->json)
		print_prefix(layout, prefix);
	for (unsigned int i = 0; i < fields->len; i++) {
		const struct stat_field *field = &g_array_index(fields, struct stat_field, i);
		const struct metric *metric = &field->metric;
		char number[NUMBER_SIZE] = "";

		if (*metric->unit)
			format_number(number, metric->decimals, metric->value);
		if (layout->json)
			print_json_text(out, &first, field->label, *number ? number : "none");
		else if (layout->separator)
			fprintf(out, "%s%s", number, layout->separator);
		else
			fprintf(out, "%*s%s ", field_width(field) - metric->is_percent, number,
				!metric->is_percent ? "" : *number ? "%" : " ");
	}
	fputs(layout->json ? "}\n" : "\n", out);
}
