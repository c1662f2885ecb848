// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "events/generic.h"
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

static struct metric derive_ratio(const struct plan *plan, const double *counts,
				  unsigned int index, const struct ratio *ratio)
{
	double part = counts[index] * (ratio->is_percent ? 100 : 1);

	for (unsigned int i = 0; i < plan->events->len; i++) {
		const struct event *whole = plan->events->pdata[i];

		if (counts[i] > 0 && is_event(whole, ratio->type, ratio->whole) &&
		    events_measure_alike(plan->events->pdata[index], whole))
			return (struct metric){
				ratio->unit, part / counts[i], ratio->decimals, ratio->is_percent
			};
	}
	return (struct metric){ };
}

/* Returns the CPU time in ns that goes with @event, or 0. */
static double find_time(const struct plan *plan, const double *counts, const struct event *event)
{
	for (unsigned int i = 0; i < plan->events->len; i++) {
		const struct event *clock = plan->events->pdata[i];

		if (counts[i] > 0 && generic_is_clock(&clock->attr) &&
		    !g_strcmp0(clock->cgroup, event->cgroup))
			return counts[i];
	}
	return 0;
}

static struct metric derive_rate(double per_second)
{
	static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	size_t step = 0;

	for (; per_second > 1000 && step + 1 < G_N_ELEMENTS(units); step++)
		per_second /= 1000;
	return (struct metric){ units[step], per_second, 3, false };
}

struct metric metric_derive(const struct plan *plan, const double *counts, unsigned int index,
			    double elapsed)
{
	const struct event *event = plan->events->pdata[index];
	double time;

	if (isnan(counts[index]))
		return (struct metric){ };

	for (size_t i = 0; i < G_N_ELEMENTS(ratios); i++)
		if (is_event(event, ratios[i].type, ratios[i].part))
			return derive_ratio(plan, counts, index, &ratios[i]);

	time = generic_is_clock(&event->attr) ? elapsed : find_time(plan, counts, event);
	if (time <= 0)
		return (struct metric){ };
	if (generic_is_clock(&event->attr))
		return (struct metric){ "CPUs utilized", counts[index] / time, 3, false };
	if (is_event(event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES))
		return (struct metric){ "GHz", counts[index] / time, 3, false };
	return derive_rate(counts[index] / time * 1e9);
}
