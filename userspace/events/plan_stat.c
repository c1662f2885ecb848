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

	return syntax_parse(parser, planner->scope == SCOPE_SYSTEM ? "cpu-clock" : "task-clock",
			    events) &&
	       syntax_parse(parser, "context-switches,cpu-migrations,page-faults,cycles", events) &&
	       add_stalls(planner, "stalled-cycles-frontend") &&
	       add_stalls(planner, "stalled-cycles-backend") &&
	       syntax_parse(parser, "instructions,branches,branch-misses", events);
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

static bool build_stat(struct planner *planner)
{
	planner->parser.counting = true;
	planner->scope = planner_scope(planner);
	if (planner->options->per_cpu && planner->scope != SCOPE_SYSTEM)
		return fail(planner->error, ERROR_USAGE, "-A works on the whole system; use -a");

	if (!planner_add_chosen(planner) || (!planner->events->len && !add_defaults(planner)))
		return false;
	for (unsigned int i = 0; i < planner->events->len; i++)
		if (!make_counter(planner, event_at(planner, i)))
			return false;
	return planner_set_cgroups(planner);
}

struct plan *plan_stat(const struct options *options, struct event_source *source,
		       const struct plan_limits *limits, GError **error)
{
	return planner_run(build_stat, options, source, limits, error);
}
