// SPDX-License-Identifier: GPL-2.0
#include "stat/sums.h"

static struct column *column_new(const struct plan *plan, const struct place *place)
{
	struct column *column =
		g_malloc0(sizeof(*column) + plan->events->len * sizeof(struct cell));

	column->place = place;
	return column;
}

/* Counts of different kinds of core do not compare, so they are merged only on request. */
static bool events_merge(const struct options *options, const struct event *a,
			 const struct event *b)
{
	return a->merged_name && !g_strcmp0(a->merged_name, b->merged_name) && !options->no_merge &&
	       (a->is_uncore || options->hybrid_merge) && a->is_uncore == b->is_uncore &&
	       a->scale == b->scale && !g_strcmp0(a->cgroup, b->cgroup);
}

static bool on_same_pmu(const struct event *a, const struct event *b)
{
	return a->attr.type == b->attr.type && a->attr.config == b->attr.config &&
	       a->cpus == b->cpus;
}

/* An event that was named twice keeps two lines, so a line takes each PMU once. */
static unsigned int find_line(const struct sums *sums, unsigned int index)
{
	const struct event *const *events = (const struct event *const *)sums->plan->events->pdata;
	unsigned int line = index;

	for (unsigned int i = index; events[index]->merged_name && i--;) {
		if (!events_merge(sums->options, events[i], events[index]))
			continue;
		if (on_same_pmu(events[i], events[index]))
			return line == sums->line_of[i] ? index : line;
		if (line == index)
			line = sums->line_of[i];
	}
	return line;
}

struct sums *sums_new(const struct options *options, const struct plan *plan, struct places *places)
{
	struct sums *sums = g_new(struct sums, 1);

	*sums = (struct sums) {
		.options = options,
		.plan = plan,
		.places = places,
		.line_of = g_new(unsigned int, plan->events->len),
		.total = column_new(plan, NULL),
		.columns = g_ptr_array_new_with_free_func(g_free),
		.by_place = g_hash_table_new(NULL, NULL),
		.last = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free),
	};
	for (unsigned int i = 0; i < plan->events->len; i++)
		sums->line_of[i] = find_line(sums, i);
	return sums;
}

void sums_free(struct sums *sums)
{
	g_hash_table_unref(sums->last);
	g_hash_table_unref(sums->by_place);
	g_ptr_array_unref(sums->columns);
	g_free(sums->total);
	g_free(sums->line_of);
	g_free(sums);
}

static struct column *column_of(struct sums *sums, enum aggregation kind, int where)
{
	const struct place *place = places_find(sums->places, kind, where);
	struct column *column = g_hash_table_lookup(sums->by_place, place);

	if (!column) {
		column = column_new(sums->plan, place);
		g_ptr_array_add(sums->columns, column);
		g_hash_table_insert(sums->by_place, (void *)place, column);
	}
	return column;
}

static void visit_cells(struct sums *sums, void (*visit)(struct cell *cell))
{
	for (unsigned int i = 0; i < sums->plan->events->len; i++) {
		visit(&sums->total->cells[i]);
		for (unsigned int j = 0; j < sums->columns->len; j++)
			visit(&((struct column *)sums->columns->pdata[j])->cells[i]);
	}
}

static void cell_clear(struct cell *cell)
{
	*cell = (struct cell){ .is_read = cell->is_read };
}

static void cell_end_value(struct cell *cell)
{
	series_add(&cell->values, cell->value);
	cell->total_enabled += cell->enabled;
	cell->total_running += cell->running;
	cell->cpus = cell->readings;
	cell->readings = 0;
	cell->value = 0;
	cell->enabled = 0;
	cell->running = 0;
}

/* A counter that had to share the hardware is scaled up to the time it was enabled. */
static void add_to_column(const struct sums *sums, struct column *column, unsigned int index,
			  const struct reading *step)
{
	struct cell *cell = &column->cells[sums->line_of[index]];
	double value = (double)step->value;

	if (step->running && step->running < step->enabled && !sums->options->no_scale)
		value = round(value * (double)step->enabled / (double)step->running);
	cell->is_read = true;
	cell->readings++;
	cell->value += value;
	cell->enabled += (double)step->enabled;
	cell->running += (double)step->running;
}

static uint64_t count_delta(uint64_t now, uint64_t before)
{
	return now > before ? now - before : 0;
}

static struct reading take_step(struct sums *sums, unsigned int index, const struct reading *now)
{
	uint64_t key = (uint64_t)(uint32_t)now->where << 16 | index;
	const struct reading *last = g_hash_table_lookup(sums->last, &key);
	struct reading step = *now;

	if (last) {
		step.value = count_delta(now->value, last->value);
		step.enabled = count_delta(now->enabled, last->enabled);
		step.running = count_delta(now->running, last->running);
	}
	g_hash_table_insert(sums->last, g_memdup2(&key, sizeof(key)), g_memdup2(now, sizeof(*now)));
	return step;
}

static void add_to_siblings(struct sums *sums, unsigned int index, const struct reading *step,
			    const GArray *readings)
{
	const struct place *core = places_find(sums->places, BY_CORE, step->where);

	for (unsigned int i = 0; i < readings->len; i++) {
		int cpu = g_array_index(readings, struct reading, i).where;

		if (places_find(sums->places, BY_CORE, cpu) == core)
			add_to_column(sums, column_of(sums, BY_CPU, cpu), index, step);
	}
}

static void add_event(struct sums *sums, unsigned int index, const GArray *readings)
{
	const struct event *event = sums->plan->events->pdata[index];
	enum aggregation kind = sums->options->aggregation;
	bool by_core = kind == BY_CPU && event->percore;

	for (unsigned int i = 0; i < readings->len; i++) {
		struct reading step = take_step(sums, index,
						&g_array_index(readings, struct reading, i));

		add_to_column(sums, sums->total, index, &step);
		if (!kind || step.where == ANYWHERE)
			continue;
		if (by_core && sums->options->percore_show_thread)
			add_to_siblings(sums, index, &step, readings);
		else
			add_to_column(sums, column_of(sums, by_core ? BY_CORE : kind, step.where),
				      index, &step);
	}
}

static int compare_columns(const void *a, const void *b)
{
	return place_compare((*(struct column *const *)a)->place,
			     (*(struct column *const *)b)->place);
}

void sums_add(struct sums *sums, const GPtrArray *readings)
{
	for (unsigned int i = 0; i < sums->plan->events->len; i++)
		add_event(sums, i, readings->pdata[i]);
	visit_cells(sums, cell_end_value);
	g_ptr_array_sort(sums->columns, compare_columns);
}

void sums_restart(struct sums *sums)
{
	g_hash_table_remove_all(sums->last);
}

void sums_clear(struct sums *sums)
{
	visit_cells(sums, cell_clear);
}
