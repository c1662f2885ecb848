// SPDX-License-Identifier: GPL-2.0
/* The events that stat counts. */
#include "events/generic.h"
#include "events/planner.h"
#include "events/source.h"

/* perf counts stalls only where the PMU names them. */
static bool add_stalls(struct planner *planner, const char *name)
{
	g_autofree char *text = NULL;

	return source_read(planner->parser.source, &text, planner->error,
			   PMU_ROOT "/cpu/events/%s", name) &&
	       (!text || syntax_parse(&planner->parser, name, planner->events));
}

static bool add_defaults(struct planner *planner)
{
	struct parser *parser = &planner->parser;
	GPtrArray *events = planner->events;

	return syntax_parse(parser, planner_clock(planner), events) &&
	       syntax_parse(parser, "context-switches,cpu-migrations,page-faults,cycles", events) &&
	       add_stalls(planner, "stalled-cycles-frontend") &&
	       add_stalls(planner, "stalled-cycles-backend") &&
	       syntax_parse(parser, "instructions,branches,branch-misses", events);
}

static bool add_details(struct planner *planner)
{
	static const char *const levels[] = {
		"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
		"L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
		"L1-dcache-prefetches,L1-dcache-prefetch-misses",
	};

	for (size_t i = 0; i < MIN(planner->options->detail, G_N_ELEMENTS(levels)); i++)
		if (!syntax_parse(&planner->parser, levels[i], planner->events))
			return false;
	return true;
}

static bool add_events(struct planner *planner)
{
	const struct options *options = planner->options;

	if (options->null_run)
		return true;
	return (!options->pmu_filter || pmu_set_filter(&planner->parser, options->pmu_filter)) &&
	       planner_add_chosen(planner) && planner_add_metrics(planner) &&
	       (planner->events->len || add_defaults(planner)) && add_details(planner) &&
	       planner_apply_to_all(planner);
}

/* As in perf, a list that has a character of a regular expression is a list of those. */
static char **find_cgroups(struct planner *planner)
{
	g_auto(GStrv) patterns = g_strsplit(planner->options->each_cgroup, ",", -1);
	struct event_source *source = planner->parser.source;
	g_autoptr(GStrvBuilder) found = g_strv_builder_new();
	g_autofree char *any = g_strjoinv("|", patterns);
	g_autoptr(GRegex) regex = NULL;
	g_auto(GStrv) all = NULL;

	if (!strpbrk(planner->options->each_cgroup, "{}[]()|*+?^$") || !source->cgroups)
		return g_steal_pointer(&patterns);

	regex = g_regex_new(any, G_REGEX_RAW, 0, NULL);
	if (!regex) {
		fail(planner->error, ERROR_USAGE,
		     "--for-each-cgroup has a bad regular expression; write one such as 'system.*'");
		return NULL;
	}
	all = source->cgroups(source, planner->error);
	for (char **name = all; name && *name; name++)
		if (g_regex_match(regex, *name, 0, NULL))
			g_strv_builder_add(found, *name);
	return all ? g_strv_builder_end(found) : NULL;
}

static bool add_in_cgroup(struct planner *planner, const GPtrArray *events, const char *cgroup)
{
	struct event *leader = NULL;

	for (unsigned int i = 0; i < events->len; i++) {
		struct parsed_event *copy = parser_add_copy(&planner->parser, planner->events,
							    events->pdata[i]);

		if (!copy)
			return false;
		copy->event.cgroup = g_strdup(cgroup);
		if (copy->event.leader)
			copy->event.leader = leader;
		else
			leader = &copy->event;
	}
	return true;
}

static bool expand_cgroups(struct planner *planner)
{
	g_auto(GStrv) names = find_cgroups(planner);
	g_autoptr(GPtrArray) events = planner->events;

	planner->events = event_list_new();
	planner->parser.nr_events = 0;
	for (char **name = names; name && *name; name++)
		if (**name && !add_in_cgroup(planner, events, *name))
			return false;
	return names && (planner->events->len || !events->len ||
			 fail(planner->error, ERROR_USAGE,
			      "no cgroup matches --for-each-cgroup; see the target's /sys/fs/cgroup"));
}

static bool make_counter(struct planner *planner, struct event *event)
{
	if (event->role == EVENT_MARKER)
		return fail(planner->error, ERROR_USAGE,
			    "stat cannot count " MARKER_NAME "; use record or trace");

	event->attr.sample_type = 0;
	event->attr.sample_period = 0;
	event->attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	event->most_precise = false;
	if (generic_is_clock(&event->attr) && !event->unit) {
		event->unit = g_strdup("msec");
		event->scale = 1e-6;
	}
	return true;
}

static bool check_scope(struct planner *planner)
{
	enum aggregation by = planner->options->aggregation;

	if (by == BY_THREAD && planner->scope != SCOPE_THREADS)
		return fail(planner->error, ERROR_USAGE,
			    "--per-thread needs threads that exist; use -p, -t, --comm or -a");
	if (by && by != BY_THREAD && planner->scope != SCOPE_SYSTEM)
		return fail(planner->error, ERROR_USAGE, "%s on the whole system; use -a",
			    by == BY_CPU ? "-A works" : "such --per- sums work");
	if (planner->options->each_cgroup && planner->scope != SCOPE_SYSTEM)
		return fail(planner->error, ERROR_USAGE,
			    "--for-each-cgroup counts on each CPU; remove --comm or --per-thread");
	return true;
}

static bool build_stat(struct planner *planner)
{
	planner->parser.counting = true;
	planner->scope = planner_scope(planner);
	if (!check_scope(planner) || !add_events(planner))
		return false;

	for (unsigned int i = 0; i < planner->events->len; i++)
		if (!make_counter(planner, event_at(planner, i)))
			return false;
	return planner->options->each_cgroup ? expand_cgroups(planner) :
					       planner_set_cgroups(planner);
}

struct plan *plan_stat(const struct options *options, struct event_source *source,
		       const struct plan_limits *limits, GError **error)
{
	return planner_run(build_stat, options, source, limits, error);
}
