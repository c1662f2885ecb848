// SPDX-License-Identifier: GPL-2.0
/* The events of a recording: the user's, triggers, those of --off-cpu, the marker, tracking. */
#include <errno.h>

#include "events/follow.h"
#include "events/planner.h"
#include "events/sampling.h"

static bool add_default(struct planner *planner)
{
	if (planner->events->len || planner->options->trace)
		return true;
	if (!syntax_parse(&planner->parser, "cycles", planner->events))
		return false;

	for (unsigned int i = 0; i < planner->events->len; i++) {
		struct event *event = event_at(planner, i);

		event->is_default = true;
		/* A precise event bypasses the handler, in which the module follows and unwinds. */
		event->most_precise = !options_have_tasks(planner->options) &&
				      !options_select_tasks(planner->options) &&
				      planner->options->callgraph != CALLGRAPH_UNWIND;
	}
	return true;
}

static bool add_triggers(struct planner *planner)
{
	const char *text = planner->options->switch_event;
	unsigned int first = planner->events->len;

	if (text && !syntax_parse(&planner->parser, text, planner->events))
		return false;
	for (unsigned int i = first; i < planner->events->len; i++)
		event_at(planner, i)->is_trigger = true;
	return true;
}

static struct event *add_wait_event(struct planner *planner, const char *name, enum wait_role role)
{
	struct event *event;

	if (!syntax_parse(&planner->parser, name, planner->events)) {
		g_prefix_error(planner->error, "--off-cpu needs %s: ", name);
		return NULL;
	}
	event = event_at(planner, planner->events->len - 1);
	event->wait_role = role;
	return event;
}

/* A wake-up happens in another task, which may be in any cgroup. */
static bool add_waits(struct planner *planner)
{
	struct event *leaving;

	if (!planner->options->off_cpu)
		return true;

	leaving = add_wait_event(planner, "sched:sched_switch", WAIT_SWITCH);
	if (!leaving)
		return false;
	leaving->cgroup = g_strdup(event_at(planner, 0)->cgroup);
	if (planner_scope(planner) == SCOPE_SYSTEM)
		leaving->filter = g_strdup("prev_pid != 0");
	return add_wait_event(planner, "sched:sched_wakeup", WAIT_WAKEUP);
}

/* However often the marker event was named, the plan has it once, after the user's events. */
static bool add_marker(struct planner *planner)
{
	bool needed = !planner->events->len, is_trigger = false;
	struct parsed_event *marker;

	for (unsigned int i = planner->events->len; i--;) {
		if (event_at(planner, i)->role != EVENT_MARKER)
			continue;
		needed = true;
		is_trigger |= event_at(planner, i)->is_trigger;
		g_ptr_array_remove_index(planner->events, i);
		planner->parser.nr_events--;
	}

	if (planner->options->no_markers)
		return !needed || fail(planner->error, ERROR_USAGE,
				       "this recording needs markers; remove --no-markers");
	if (!planner->limits->has_markers)
		return !needed || fail(planner->error, EOPNOTSUPP,
				       "this target has no markers; choose other events with -e%s",
				       planner->options->trace ? ", or use --syscalls" : "");

	marker = marker_add(&planner->parser, planner->events);
	if (marker)
		marker->event.is_trigger = is_trigger;
	return marker;
}

static bool wants_data_maps(const struct planner *planner)
{
	for (unsigned int i = 0; i < planner->events->len; i++)
		if (event_at(planner, i)->attr.sample_type & PERF_SAMPLE_ADDR)
			return true;
	return sampling_wants_data(planner->options) || planner->options->data_mmap;
}

static bool add_tracking(struct planner *planner)
{
	struct parsed_event *parsed = parser_add_event(&planner->parser, planner->events,
						       PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	struct perf_event_attr *attr;

	if (!parsed)
		return false;

	parsed->event.role = EVENT_TRACKING;
	parsed->event.name = g_strdup("dummy:u");
	attr = &parsed->event.attr;
	attr->sample_period = 1;
	attr->exclude_kernel = 1;
	attr->exclude_hv = 1;
	attr->mmap = 1;
	attr->mmap2 = 1;
	attr->comm = 1;
	attr->comm_exec = 1;
	attr->task = 1;
	attr->ksymbol = 1;
	perfnet_attr_assign(attr, PERFNET_ATTR_BUILD_ID, !planner->options->no_buildid &&
			    !(planner->parser.source->lacks & PERFNET_LACKS_BUILD_IDS));
	attr->mmap_data = wants_data_maps(planner);
	attr->namespaces = planner->options->namespaces;
	attr->cgroup = !!(planner->options->sample_fields & PERF_SAMPLE_CGROUP);
	attr->context_switch = planner->options->switch_events || planner->options->off_cpu;
	return true;
}

static bool can_follow(const struct planner *planner)
{
	for (unsigned int i = 0; i < planner->events->len; i++)
		if (event_at(planner, i)->wait_role != WAIT_WAKEUP &&
		    follow_needs_threads(planner->events->pdata[i]))
			return false;
	return planner->limits->can_follow;
}

/* A trigger acts whoever fires it, and a wake-up happens in another task. */
static bool set_selectors(const struct planner *planner)
{
	for (unsigned int i = 0; i < planner->events->len; i++) {
		struct event *event = event_at(planner, i);

		if (event->role == EVENT_TRACKING || event->is_trigger ||
		    event->wait_role == WAIT_WAKEUP)
			continue;
		if (event->role == EVENT_USER &&
		    !follow_allows_selection(planner->events->pdata[i], planner->error))
			return false;
		event->selector = planner->limits->can_select && !may_bypass_handler(event) ?
				  SELECTOR_TARGET : SELECTOR_HOST;
	}
	return true;
}

/* Readers parse every record's sample_id by the first attr, so all events must agree on it. */
static void set_sample_id_fields(const struct planner *planner)
{
	const struct options *options = planner->options;
	uint64_t fields = SAMPLE_COMMON_FIELDS;

	if (planner->scope == SCOPE_SYSTEM || options->sample_cpu || options->trace)
		fields |= PERF_SAMPLE_CPU;
	for (unsigned int i = 0; i < planner->events->len; i++)
		fields |= event_at(planner, i)->attr.sample_type & PERF_SAMPLE_CPU;

	for (unsigned int i = 0; i < planner->events->len; i++) {
		struct perf_event_attr *attr = &event_at(planner, i)->attr;

		attr->sample_type |= fields;
		attr->sample_id_all = 1;
		attr->use_clockid = options->use_clockid;
		attr->clockid = options->use_clockid ? options->clockid : 0;
	}
}

/* Sample fields that the live log would only drop are refused. */
static bool check_live_log(const struct planner *planner)
{
	uint64_t fields = 0;

	for (unsigned int i = 0; i < planner->events->len; i++)
		fields |= event_at(planner, i)->attr.sample_type &
			  ~(uint64_t)(event_at(planner, i)->unwinds ? SAMPLE_DUMP_FIELDS : 0);

	if (fields & (PERF_SAMPLE_STACK_USER | PERF_SAMPLE_BRANCH_STACK))
		return fail(planner->error, ERROR_USAGE,
			    "the live log has no branches or DWARF; use --call-graph unwind, or record -o -");
	return !planner->options->switch_events ||
	       fail(planner->error, ERROR_USAGE,
		    "the live log has no --switch-events; use -e sched:sched_switch");
}

static bool build_record(struct planner *planner)
{
	planner->parser.tracing = planner->options->trace;
	if (!planner_add_preset(planner) || !planner_add_chosen(planner) || !add_default(planner) ||
	    !planner_apply_to_all(planner) || !planner_add_syscalls(planner) ||
	    !planner_set_cgroups(planner) || !add_triggers(planner) || !add_waits(planner) ||
	    !add_marker(planner) ||
	    !sampling_configure(planner->events, planner->options, planner->parser.source,
				planner->error) ||
	    (planner->options->trace && !check_live_log(planner)) || !add_tracking(planner))
		return false;

	planner->scope = planner_scope(planner);
	if (planner->scope == SCOPE_THREADS && can_follow(planner))
		planner->scope = SCOPE_FOLLOW;
	if (options_select_tasks(planner->options) && !set_selectors(planner))
		return false;
	set_sample_id_fields(planner);
	return true;
}

struct plan *plan_record(const struct options *options, struct event_source *source,
			 const struct plan_limits *limits, GError **error)
{
	return planner_run(build_record, options, source, limits, error);
}
