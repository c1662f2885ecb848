// SPDX-License-Identifier: GPL-2.0
#include "stat/table.h"
#include "util/message.h"

static unsigned int nr_events(const struct stat_table *table)
{
	return table->sums->plan->events->len;
}

static const struct event *event_of(const struct stat_table *table, unsigned int index)
{
	return table->sums->plan->events->pdata[index];
}

static const char *name_of(const struct stat_table *table, unsigned int index)
{
	const struct event *event = event_of(table, index);

	for (unsigned int i = index + 1; event->merged_name && i < nr_events(table); i++)
		if (table->sums->line_of[i] == index)
			return event->merged_name;
	return event->name;
}

static GArray *counts_of(const struct stat_table *table, const struct column *column)
{
	GArray *counts = g_array_new(false, false, sizeof(double));

	for (unsigned int i = 0; i < nr_events(table); i++) {
		const struct cell *cell = &column->cells[i];
		double count = cell->total_running > 0 ? cell->values.mean : NAN;

		g_array_append_val(counts, count);
	}
	return counts;
}

/* An event that nothing supports has no CPUs of its own, so it shows the place's. */
static struct stat_prefix prefix_of(const struct stat_table *table, const struct column *column,
				    unsigned int cpus)
{
	struct stat_prefix prefix = { table->time, column->place, cpus };

	for (unsigned int i = 0; !cpus && i < nr_events(table); i++)
		prefix.cpus = MAX(prefix.cpus, column->cells[i].cpus);
	if (table->sums->options->aggregation == BY_CPU)
		prefix.cpus = 0;
	return prefix;
}

/* An event that nothing supports gets a line in each place, so that the output keeps its shape. */
static bool has_line(const struct stat_table *table, const struct column *column,
		     unsigned int index)
{
	const struct options *options = table->sums->options;
	const struct cell *cell = &column->cells[index];
	bool is_supported = table->sums->total->cells[index].is_read;
	bool is_zero = cell->values.mean == 0;

	if (table->sums->line_of[index] != index || (is_supported && !cell->is_read))
		return false;
	if (column->place && column->place->kind != options->aggregation && !is_supported)
		return false;

	/* Most threads of a whole system sleep. */
	if (column->place && options->aggregation == BY_THREAD && !options_have_tasks(options))
		return !is_zero;
	return !options->hide_zero || !is_zero || !is_supported;
}

static void print_line(const struct stat_table *table, const struct column *column,
		       unsigned int index)
{
	g_autoptr(GArray) counts = counts_of(table, column);
	const struct cell *cell = &column->cells[index];
	struct stat_line line = {
		.prefix = prefix_of(table, column, cell->cpus),
		.event = event_of(table, index),
		.name = name_of(table, index),
		.count = cell->values.mean * event_of(table, index)->scale,
		.error = series_error_percent(&cell->values),
		.running = cell->total_running / MAX(cell->values.length, 1),
		.share = cell->total_running < cell->total_enabled ?
			 100 * cell->total_running / cell->total_enabled : 100,
	};

	if (isnan(g_array_index(counts, double, index)))
		line.missing = cell->is_read ? "<not counted>" : "<not supported>";
	metrics_derive(table->sums->plan, (double *)counts->data, index, table->elapsed,
		       line.metrics);
	if (has_line(table, column, index))
		stat_line_print(table->layout, &line);
}

static int by_falling_count(const void *a, const void *b, void *index)
{
	double left = (*(struct column *const *)a)->cells[*(unsigned int *)index].values.mean;
	double right = (*(struct column *const *)b)->cells[*(unsigned int *)index].values.mean;

	return (left < right) - (left > right);
}

static void print_event_by_event(const struct stat_table *table, const GPtrArray *columns)
{
	for (unsigned int i = 0; i < nr_events(table); i++) {
		g_autoptr(GPtrArray) sorted = g_ptr_array_new();

		g_ptr_array_extend(sorted, (GPtrArray *)columns, NULL, NULL);
		if (table->sums->options->aggregation == BY_THREAD)
			g_ptr_array_sort_with_data(sorted, by_falling_count, &i);
		for (unsigned int n = 0; n < sorted->len; n++)
			print_line(table, sorted->pdata[n], i);
	}
}

static void print_place_by_place(const struct stat_table *table, const GPtrArray *columns)
{
	for (unsigned int n = 0; n < columns->len; n++)
		for (unsigned int i = 0; i < nr_events(table); i++)
			print_line(table, columns->pdata[n], i);
}

/* Units such as "/sec" and "of all branches" mean nothing without their event. */
static char *label_of(const struct stat_table *table, unsigned int index,
		      const struct metric *metric)
{
	const struct event *event = event_of(table, index);
	bool needs_name = metric->is_rate || g_str_has_prefix(metric->unit, "of all") ||
			  event->merged_name;
	g_autofree char *label = g_strconcat(needs_name ? name_of(table, index) : "",
					     needs_name ? " " : "", metric->unit,
					     event->cgroup ? " " : NULL, event->cgroup, NULL);

	return escape(label);
}

static void field_clear(void *field)
{
	g_free(((struct stat_field *)field)->label);
}

/* A metric has a column if the target supports its events, whatever they have counted. */
static GArray *fields_of(const struct stat_table *table, const struct column *column)
{
	GArray *fields = g_array_new(false, false, sizeof(struct stat_field));
	g_autoptr(GArray) supported = g_array_new(false, false, sizeof(double));
	g_autoptr(GArray) counts = counts_of(table, column);
	struct metric possible[MAX_METRICS], actual[MAX_METRICS];

	g_array_set_clear_func(fields, field_clear);
	for (unsigned int i = 0; i < nr_events(table); i++) {
		double any = table->sums->total->cells[i].is_read ? 1 : NAN;

		g_array_append_val(supported, any);
	}

	for (unsigned int i = 0; i < nr_events(table); i++) {
		metrics_derive(table->sums->plan, (double *)supported->data, i, 1, possible);
		metrics_derive(table->sums->plan, (double *)counts->data, i, table->elapsed,
			       actual);
		for (int n = 0; n < MAX_METRICS; n++) {
			struct stat_field field = { .metric = actual[n] };

			if (!*possible[n].unit)
				continue;
			field.label = label_of(table, i, &possible[n]);
			g_array_append_val(fields, field);
		}
	}
	return fields;
}

static void print_rows(const struct stat_table *table, const GPtrArray *columns)
{
	for (unsigned int n = 0; n < columns->len; n++) {
		g_autoptr(GArray) fields = fields_of(table, columns->pdata[n]);
		const struct stat_prefix prefix = prefix_of(table, columns->pdata[n], 0);

		if (!n && table->with_heading)
			stat_row_print_heading(table->layout, table->time,
					       prefix.place ? prefix.place->kind : BY_NOTHING,
					       fields);
		stat_row_print(table->layout, &prefix, fields);
	}
}

void stat_table_print(const struct stat_table *table)
{
	const struct sums *sums = table->sums;
	enum aggregation kind = sums->options->aggregation;
	g_autoptr(GPtrArray) total = g_ptr_array_new();
	const GPtrArray *columns = sums->columns->len ? sums->columns : total;

	g_ptr_array_add(total, sums->total);
	if (sums->options->metric_only) {
		print_rows(table, columns);
		return;
	}

	if (table->time && table->with_heading && !table->layout->json && !table->layout->separator)
		stat_line_print_heading(table->layout, kind);
	if (kind == BY_CPU || kind == BY_THREAD)
		print_event_by_event(table, columns);
	else
		print_place_by_place(table, columns);
}
