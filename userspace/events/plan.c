// SPDX-License-Identifier: GPL-2.0
/* Which events a recording or a count has, and which tasks they measure. */
#include <errno.h>

#include "events/generic.h"
#include "events/sampling.h"
#include "events/source.h"

#define COMMON_FIELDS	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
			 PERF_SAMPLE_IDENTIFIER)
#define MAX_PRECISION	3

struct planner {
	struct parser parser;
	const struct options *options;
	const struct plan_limits *limits;
	GPtrArray *drafts;
	enum event_scope scope;
	GError **error;
};

static struct event *event_at(const struct planner *planner, unsigned int index)
{
	return planner->drafts->pdata[index];
}

static bool set_filter(struct planner *planner, struct event *event,
		       const struct event_option *option)
{
	uint32_t sender = planner->parser.source->sender;

	if (!option->filter && !option->exclude_perf)
		return true;
	if (event->attr.type != PERF_TYPE_TRACEPOINT)
		return fail(planner->error, ERROR_USAGE,
			    "%s is for tracepoints, which %s is not; give that an -e of its own",
			    option->filter ? "--filter" : "--exclude-perf", event->name);

	if (!option->exclude_perf)
		event->filter = g_strdup(option->filter);
	else if (option->filter)
		event->filter = g_strdup_printf("(%s) && (common_pid != %u)", option->filter,
						sender);
	else
		event->filter = g_strdup_printf("common_pid != %u", sender);
	return true;
}

static bool add_option(struct planner *planner, const struct event_option *option)
{
	unsigned int first = planner->drafts->len;

	if (!(option->is_definition ? probe_parse_definitions : syntax_parse)
	    (&planner->parser, option->text, planner->drafts))
		return false;

	for (unsigned int i = first; i < planner->drafts->len; i++)
		if (!set_filter(planner, event_at(planner, i), option))
			return false;
	return true;
}

static bool add_chosen(struct planner *planner)
{
	for (unsigned int i = 0; i < planner->options->events->len; i++)
		if (!add_option(planner, planner->options->events->pdata[i]))
			return false;
	return true;
}

static enum event_scope basic_scope(const struct planner *planner)
{
	const struct options *options = planner->options;

	if (options_have_tasks(options))
		return SCOPE_THREADS;
	if (options_have_scope(options) || !planner->limits->has_command)
		return SCOPE_SYSTEM;
	return SCOPE_COMMAND;
}

/* One cgroup goes to every event; several go to the events in order. */
static bool set_cgroups(struct planner *planner)
{
	g_auto(GStrv) names = g_strsplit(planner->options->cgroups ?: "", ",", -1);
	unsigned int count = g_strv_length(names), next = 0;

	if (count && basic_scope(planner) != SCOPE_SYSTEM)
		return fail(planner->error, ERROR_USAGE, "-G works on the whole system; add -a");

	for (unsigned int i = 0; i < planner->drafts->len && (count == 1 || next < count); i++) {
		struct event *event = event_at(planner, i);
		const char *name;

		if (event->role != EVENT_USER)
			continue;
		name = g_strstrip(names[count == 1 ? 0 : next]);
		event->cgroup = *name ? g_strdup(name) : NULL;
		next++;
	}
	return next >= count ||
	       fail(planner->error, ERROR_USAGE,
		    "-G names more cgroups than there are events; give one, or one for each");
}

static bool add_default(struct planner *planner)
{
	if (planner->drafts->len || planner->options->trace)
		return true;
	if (!syntax_parse(&planner->parser, "cycles", planner->drafts))
		return false;

	for (unsigned int i = 0; i < planner->drafts->len; i++) {
		struct event *event = event_at(planner, i);

		event->is_default = true;
		/* Precision would cost -p an event for each thread. */
		event->most_precise = !options_have_tasks(planner->options);
	}
	return true;
}

static bool add_triggers(struct planner *planner)
{
	const char *text = planner->options->switch_event;
	unsigned int first = planner->drafts->len;

	if (text && !syntax_parse(&planner->parser, text, planner->drafts))
		return false;
	for (unsigned int i = first; i < planner->drafts->len; i++)
		event_at(planner, i)->is_trigger = true;
	return true;
}

/* However often it was named, there is one marker event, after the user's. */
static bool add_marker(struct planner *planner)
{
	bool needed = !planner->drafts->len, is_trigger = false;
	struct draft *marker;

	for (unsigned int i = planner->drafts->len; i--;) {
		if (event_at(planner, i)->role != EVENT_MARKER)
			continue;
		needed = true;
		is_trigger |= event_at(planner, i)->is_trigger;
		g_ptr_array_remove_index(planner->drafts, i);
		planner->parser.drafts--;
	}

	if (planner->options->no_markers)
		return !needed || fail(planner->error, ERROR_USAGE,
				       "this recording needs markers; remove --no-markers");
	if (!planner->limits->has_markers)
		return !needed || fail(planner->error, EOPNOTSUPP,
				       "this target has no markers; choose other events with -e");

	marker = marker_add(&planner->parser, planner->drafts);
	if (marker)
		marker->event.is_trigger = is_trigger;
	return marker;
}

static bool wants_data_maps(const struct planner *planner)
{
	for (unsigned int i = 0; i < planner->drafts->len; i++)
		if (event_at(planner, i)->attr.sample_type & PERF_SAMPLE_ADDR)
			return true;
	return sampling_wants_data(planner->options);
}

static bool add_tracking(struct planner *planner)
{
	struct draft *draft = draft_add(&planner->parser, planner->drafts, PERF_TYPE_SOFTWARE,
					PERF_COUNT_SW_DUMMY);
	struct perf_event_attr *attr;

	if (!draft)
		return false;

	draft->event.role = EVENT_TRACKING;
	draft->event.name = g_strdup("dummy:u");
	attr = &draft->event.attr;
	attr->sample_period = 1;
	attr->exclude_kernel = 1;
	attr->exclude_hv = 1;
	attr->mmap = 1;
	attr->mmap2 = 1;
	attr->comm = 1;
	attr->comm_exec = 1;
	attr->task = 1;
	attr->ksymbol = 1;
	attr->build_id = !planner->options->no_buildid;
	attr->mmap_data = wants_data_maps(planner);
	attr->context_switch = planner->options->switch_events;
	return true;
}

/*
 * The target follows tasks by a test in the overflow handler. Precise events
 * bypass that, arm64 cannot step over a breakpoint with it, and a count read
 * from a CPU-wide event would include every other task.
 */
static bool can_follow(const struct planner *planner)
{
	for (unsigned int i = 0; i < planner->drafts->len; i++) {
		const struct draft *draft = planner->drafts->pdata[i];
		const struct event *event = &draft->event;

		if (event->attr.precise_ip || event->most_precise || draft->sample_read ||
		    event->attr.type == PERF_TYPE_BREAKPOINT || draft->has_inherit)
			return false;
	}
	return planner->limits->can_follow;
}

static void set_lifetime(const struct planner *planner, struct draft *draft)
{
	const struct options *options = planner->options;
	struct event *event = &draft->event;
	struct perf_event_attr *attr = &event->attr;

	attr->disabled = !event->leader;
	if (event->role == EVENT_MARKER || planner->scope == SCOPE_SYSTEM ||
	    planner->scope == SCOPE_FOLLOW)
		return;

	attr->inherit = !options->no_inherit && !(attr->read_format & PERF_FORMAT_GROUP);
	if (draft->has_inherit)
		attr->inherit = draft->inherit;
	attr->enable_on_exec = planner->scope == SCOPE_COMMAND && !event->leader &&
			       (!options->delay_ms || event->role == EVENT_TRACKING);
}

/* Readers parse every record's trailer by the first attr, so all must agree on it. */
static void set_trailers(const struct planner *planner)
{
	const struct options *options = planner->options;
	uint64_t fields = COMMON_FIELDS;

	if (planner->scope == SCOPE_SYSTEM || options->sample_cpu || options->trace)
		fields |= PERF_SAMPLE_CPU;
	for (unsigned int i = 0; i < planner->drafts->len; i++)
		fields |= event_at(planner, i)->attr.sample_type & PERF_SAMPLE_CPU;

	for (unsigned int i = 0; i < planner->drafts->len; i++) {
		struct perf_event_attr *attr = &event_at(planner, i)->attr;

		attr->sample_type |= fields;
		attr->sample_id_all = 1;
		attr->use_clockid = options->use_clockid;
		attr->clockid = options->use_clockid ? options->clockid : 0;
	}
}

static uint32_t size_needed(const struct perf_event_attr *attr)
{
	if (attr->sample_max_stack)
		return PERF_ATTR_SIZE_VER5;
	if (attr->sample_regs_user || attr->sample_stack_user || attr->use_clockid)
		return PERF_ATTR_SIZE_VER3;
	if (attr->branch_sample_type)
		return PERF_ATTR_SIZE_VER2;
	return attr->config2 ? PERF_ATTR_SIZE_VER1 : PERF_ATTR_SIZE_VER0;
}

/* What the live log could only drop is better not recorded. */
static bool fits_the_log(const struct planner *planner)
{
	uint64_t fields = 0;

	for (unsigned int i = 0; i < planner->drafts->len; i++)
		fields |= event_at(planner, i)->attr.sample_type;

	if (fields & (PERF_SAMPLE_STACK_USER | PERF_SAMPLE_BRANCH_STACK))
		return fail(planner->error, ERROR_USAGE,
			    "the live log has no branches or DWARF; use -g, or record -o -");
	return !planner->options->switch_events ||
	       fail(planner->error, ERROR_USAGE,
		    "the live log has no --switch-events; use -e sched:sched_switch");
}

static bool build_record(struct planner *planner)
{
	if (!add_chosen(planner) || !add_default(planner) || !set_cgroups(planner) ||
	    !add_triggers(planner) || !add_marker(planner) ||
	    !sampling_configure(planner->drafts, planner->options, planner->parser.source,
				planner->error) ||
	    (planner->options->trace && !fits_the_log(planner)) || !add_tracking(planner))
		return false;

	planner->scope = basic_scope(planner);
	if (planner->scope == SCOPE_THREADS && can_follow(planner))
		planner->scope = SCOPE_FOLLOW;
	set_trailers(planner);
	return true;
}

/* perf counts stalls only where the PMU names them. */
static bool add_stalls(struct planner *planner, const char *name)
{
	g_autofree char *text = NULL;

	return source_read(planner->parser.source, &text, planner->error,
			   PMU_ROOT "/cpu/events/%s", name) &&
	       (!text || syntax_parse(&planner->parser, name, planner->drafts));
}

static bool add_stat_defaults(struct planner *planner)
{
	struct parser *parser = &planner->parser;
	GPtrArray *drafts = planner->drafts;

	return syntax_parse(parser, planner->scope == SCOPE_SYSTEM ? "cpu-clock" : "task-clock",
			    drafts) &&
	       syntax_parse(parser, "context-switches,cpu-migrations,page-faults,cycles", drafts) &&
	       add_stalls(planner, "stalled-cycles-frontend") &&
	       add_stalls(planner, "stalled-cycles-backend") &&
	       syntax_parse(parser, "instructions,branches,branch-misses", drafts);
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
	planner->scope = basic_scope(planner);
	if (planner->options->per_cpu && planner->scope != SCOPE_SYSTEM)
		return fail(planner->error, ERROR_USAGE, "-A works on the whole system; use -a");

	if (!add_chosen(planner) || (!planner->drafts->len && !add_stat_defaults(planner)))
		return false;
	for (unsigned int i = 0; i < planner->drafts->len; i++)
		if (!make_counter(planner, event_at(planner, i)))
			return false;
	return set_cgroups(planner);
}

static struct plan *finish(struct planner *planner)
{
	struct plan *plan = g_new0(struct plan, 1);
	uint32_t size = 0;

	for (unsigned int i = 0; i < planner->drafts->len; i++)
		size = MAX(size, size_needed(&event_at(planner, i)->attr));

	for (unsigned int i = 0; i < planner->drafts->len; i++) {
		struct event *event = event_at(planner, i);

		set_lifetime(planner, planner->drafts->pdata[i]);
		event->attr.size = size;
		if (event->most_precise)
			event->attr.precise_ip = MAX_PRECISION;
	}

	plan->events = g_ptr_array_ref(planner->drafts);
	plan->scope = planner->scope;
	return plan;
}

static struct plan *make_plan(bool (*build)(struct planner *planner),
			      const struct options *options, struct event_source *source,
			      const struct plan_limits *limits, GError **error)
{
	struct planner planner = {
		.parser = { .source = source, .error = error },
		.options = options,
		.limits = limits,
		.drafts = drafts_new(),
		.error = error,
	};
	struct plan *plan = build(&planner) ? finish(&planner) : NULL;

	g_ptr_array_unref(planner.drafts);
	parser_clear(&planner.parser);
	return plan;
}

struct plan *plan_record(const struct options *options, struct event_source *source,
			 const struct plan_limits *limits, GError **error)
{
	return make_plan(build_record, options, source, limits, error);
}

struct plan *plan_stat(const struct options *options, struct event_source *source,
		       const struct plan_limits *limits, GError **error)
{
	return make_plan(build_stat, options, source, limits, error);
}

void plan_free(struct plan *plan)
{
	if (!plan)
		return;
	g_ptr_array_unref(plan->events);
	g_free(plan);
}
