// SPDX-License-Identifier: GPL-2.0
#include "events/metrics.h"
#include "events/planner.h"
#include "options/spelling.h"

#define MISS_RATE(name, group, cache) \
	{ name "_miss_rate", group, cache "-load-misses", cache "-loads", 100, "%" }

const struct named_metric named_metrics[] = {
	{ "CPUs_utilized", "Default", METRIC_CLOCK, METRIC_ELAPSED, 1, "CPUs" },
	{ "cs_per_second", "Default", "context-switches", METRIC_CLOCK, 1e9, "cs/sec" },
	{ "migrations_per_second", "Default", "cpu-migrations", METRIC_CLOCK, 1e9,
	  "migrations/sec" },
	{ "page_faults_per_second", "Default", "page-faults", METRIC_CLOCK, 1e9, "faults/sec" },
	{ "cycles_frequency", "Default", "cpu-cycles", METRIC_CLOCK, 1, "GHz" },
	{ "insn_per_cycle", "Default", "instructions", "cpu-cycles", 1, "instructions" },
	{ "stalled_cycles_per_instruction", "Default", METRIC_STALLS, "instructions", 1, "" },
	{ "frontend_cycles_idle", "Default", "stalled-cycles-frontend", "cpu-cycles", 1, "" },
	{ "backend_cycles_idle", "Default", "stalled-cycles-backend", "cpu-cycles", 1, "" },
	{ "branch_frequency", "Default", "branches", METRIC_CLOCK, 1000, "M/sec" },
	{ "branch_miss_rate", "Default", "branch-misses", "branches", 100, "%" },
	MISS_RATE("l1d", "Default2", "L1-dcache"),
	MISS_RATE("llc", "Default2", "LLC"),
	MISS_RATE("l1i", "Default3", "L1-icache"),
	MISS_RATE("dtlb", "Default3", "dTLB"),
	MISS_RATE("itlb", "Default3", "iTLB"),
	{ "l1_prefetch_miss_rate", "Default4", "L1-dcache-prefetch-misses", "L1-dcache-prefetches",
	  100, "%" },
	{ }
};

/* Adds the event unless another metric has, and gives its lines the bits of @metrics. */
static bool add_event(struct planner *planner, const char *name, uint32_t metrics)
{
	unsigned int first = planner->events->len;
	bool found = false;

	if (g_str_equal(name, METRIC_CLOCK))
		name = planner_clock(planner);

	for (unsigned int i = 0; i < first && !planner->options->metric_no_merge; i++) {
		struct event *event = event_at(planner, i);

		if (event->is_for_metrics && g_str_equal(event->merged_name ?: event->name, name)) {
			event->metrics |= metrics;
			found = true;
		}
	}
	if (!found && !syntax_parse(&planner->parser, name, planner->events))
		return false;

	for (unsigned int i = first; i < planner->events->len; i++) {
		event_at(planner, i)->is_for_metrics = true;
		event_at(planner, i)->metrics = metrics;
	}
	return true;
}

static bool add_metric(struct planner *planner, const struct named_metric *metric)
{
	uint32_t bit = 1U << (metric - named_metrics);

	if (g_str_equal(metric->part, METRIC_STALLS))
		return add_event(planner, metric->whole, bit) &&
		       add_event(planner, "stalled-cycles-frontend", 0) &&
		       add_event(planner, "stalled-cycles-backend", 0);
	return add_event(planner, metric->part, bit) &&
	       (g_str_equal(metric->whole, METRIC_ELAPSED) || add_event(planner, metric->whole, 0));
}

static bool add_matching(struct planner *planner, const char *word)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autofree char *hint = NULL;
	bool found = false;

	for (const struct named_metric *metric = named_metrics; metric->name; metric++) {
		g_ptr_array_add(names, (void *)metric->name);
		if (g_ascii_strcasecmp(word, metric->name) &&
		    g_ascii_strcasecmp(word, metric->group))
			continue;
		if (!add_metric(planner, metric))
			return false;
		found = true;
	}
	hint = spelling_hint(word, names,
			     "perfnet has no vendor's tables, and 'perfnet list metric' shows the rest");
	return found || fail(planner->error, ERROR_USAGE, "unknown metric '%s'; %s", word, hint);
}

bool planner_add_metrics(struct planner *planner)
{
	g_auto(GStrv) words = g_strsplit(planner->options->metrics ?: "", ",", -1);

	for (char **word = words; *word; word++)
		if (!add_matching(planner, g_strstrip(*word)))
			return false;
	return true;
}
