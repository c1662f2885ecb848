// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "events/generic.h"
#include "events/metrics.h"
#include "stat/metric.h"

#define LOAD_MISS	(PERF_COUNT_HW_CACHE_RESULT_MISS << 16)

#define HARDWARE(part, whole, ...) \
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_##part, PERF_COUNT_HW_##whole, __VA_ARGS__ }
#define LOAD_MISSES(cache, unit) \
	{ PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | LOAD_MISS, \
	  PERF_COUNT_HW_CACHE_##cache, unit, 2, true }

/* The units are spelt as perf's are, since scripts look for them. */
static const struct ratio {
	uint32_t type;
	uint64_t part;
	uint64_t whole;
	const char *unit;
	int decimals;
	bool is_percent;
} ratios[] = {
	HARDWARE(INSTRUCTIONS, CPU_CYCLES, "insn per cycle", 2, false),
	HARDWARE(BRANCH_MISSES, BRANCH_INSTRUCTIONS, "of all branches", 2, true),
	HARDWARE(CACHE_MISSES, CACHE_REFERENCES, "of all cache refs", 3, true),
	HARDWARE(STALLED_CYCLES_FRONTEND, CPU_CYCLES, "frontend cycles idle", 2, true),
	HARDWARE(STALLED_CYCLES_BACKEND, CPU_CYCLES, "backend cycles idle", 2, true),
	LOAD_MISSES(L1D, "of all L1-dcache accesses"),
	LOAD_MISSES(L1I, "of all L1-icache accesses"),
	LOAD_MISSES(LL, "of all LL-cache accesses"),
	LOAD_MISSES(DTLB, "of all dTLB cache accesses"),
	LOAD_MISSES(ITLB, "of all iTLB cache accesses"),
};

static bool is_event(const struct event *event, uint32_t type, uint64_t config)
{
	return event->attr.type == type && (event->attr.config & PERF_HW_EVENT_MASK) == config;
}

/* instructions:u over cycles:k would mean nothing, nor would one kind of core over another. */
static bool events_measure_alike(const struct event *a, const struct event *b)
{
	return a->attr.exclude_user == b->attr.exclude_user &&
	       a->attr.exclude_kernel == b->attr.exclude_kernel &&
	       a->attr.exclude_hv == b->attr.exclude_hv &&
	       a->attr.exclude_host == b->attr.exclude_host &&
	       a->attr.exclude_idle == b->attr.exclude_idle && a->cpus == b->cpus &&
	       !g_strcmp0(a->cgroup, b->cgroup);
}

/* The event whose figures are wanted, among the others. */
struct context {
	const struct plan *plan;
	const double *counts;
	const struct event *event;
	double count, elapsed;
};

static double find_count(const struct context *context, uint32_t type, uint64_t config)
{
	for (unsigned int i = 0; i < context->plan->events->len; i++) {
		const struct event *other = context->plan->events->pdata[i];

		if (context->counts[i] > 0 && is_event(other, type, config) &&
		    events_measure_alike(context->event, other))
			return context->counts[i];
	}
	return 0;
}

/* Returns the CPU time in ns that goes with the event, or 0. */
static double find_time(const struct context *context)
{
	for (unsigned int i = 0; i < context->plan->events->len; i++) {
		const struct event *clock = context->plan->events->pdata[i];

		if (context->counts[i] > 0 && generic_is_clock(&clock->attr) &&
		    !g_strcmp0(clock->cgroup, context->event->cgroup))
			return context->counts[i];
	}
	return 0;
}

static double find_stalls(const struct context *context)
{
	return fmax(find_count(context, PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND),
		    find_count(context, PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND));
}

static struct metric divide(double part, double whole, const char *unit, int decimals)
{
	struct metric metric = { .decimals = decimals };

	if (whole > 0) {
		metric.value = part / whole;
		g_strlcpy(metric.unit, unit, sizeof(metric.unit));
	}
	return metric;
}

static double find_whole(const struct context *context, const char *name)
{
	uint64_t config;
	uint32_t type;

	if (g_str_equal(name, METRIC_ELAPSED))
		return context->elapsed;
	if (g_str_equal(name, METRIC_CLOCK))
		return find_time(context);
	return generic_find(name, &type, &config) ? find_count(context, type, config) : 0;
}

static struct metric derive_named(const struct context *context, const struct named_metric *named)
{
	g_autofree char *unit =
		g_strconcat(named->unit, *named->unit ? "  " : "", named->name, NULL);
	int decimals = *named->unit ? 1 : 2;
	double stalls = find_stalls(context);

	if (g_str_equal(named->part, METRIC_STALLS))
		return divide(stalls, stalls > 0 ? context->count : 0, unit, decimals);
	return divide(named->scale * context->count, find_whole(context, named->whole), unit,
		      decimals);
}

static struct metric derive_usual(const struct context *context)
{
	struct metric metric;

	for (const struct ratio *ratio = ratios; ratio < ratios + G_N_ELEMENTS(ratios); ratio++) {
		if (!is_event(context->event, ratio->type, ratio->part))
			continue;
		metric = divide(context->count * (ratio->is_percent ? 100 : 1),
				find_count(context, ratio->type, ratio->whole), ratio->unit,
				ratio->decimals);
		metric.is_percent = ratio->is_percent;
		return metric;
	}

	if (generic_is_clock(&context->event->attr))
		return divide(context->count, context->elapsed, "CPUs utilized", 3);
	if (is_event(context->event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES))
		return divide(context->count, find_time(context), "GHz", 3);
	metric = divide(context->count * 1e9, find_time(context), "/sec", 3);
	metric.is_rate = true;
	return metric;
}

void metrics_derive(const struct plan *plan, const double *counts, unsigned int index,
		    double elapsed, struct metric metrics[MAX_METRICS])
{
	const struct event *event = plan->events->pdata[index];
	const struct context context = { plan, counts, event, counts[index], elapsed };
	unsigned int slot = 0;

	memset(metrics, 0, MAX_METRICS * sizeof(*metrics));
	if (isnan(context.count))
		return;

	for (unsigned int i = 0; named_metrics[i].name && slot < MAX_METRICS; i++)
		if (event->metrics & 1U << i)
			metrics[slot++] = derive_named(&context, &named_metrics[i]);
	if (event->is_for_metrics)
		return;

	metrics[0] = derive_usual(&context);
	if (is_event(event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS) &&
	    find_stalls(&context) > 0)
		metrics[1] = divide(find_stalls(&context), context.count, "stalled cycles per insn",
				    2);
}
