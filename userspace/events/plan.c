// SPDX-License-Identifier: GPL-2.0
/* What the plans for record and stat share: the chosen events, their scope and inheritance. */
#include "events/planner.h"

void planner_exclude_sender(const struct planner *planner, struct event *event)
{
	uint32_t sender = planner->parser.source->sender;
	g_autofree char *old = event->filter;

	event->filter = old ? g_strdup_printf("(%s) && (common_pid != %u)", old, sender) :
			      g_strdup_printf("common_pid != %u", sender);
}

static bool set_filter(struct planner *planner, struct event *event,
		       const struct event_option *option)
{
	bool without_sender = option->exclude_perf;

	/* Sending a sample calls many functions. Events of chosen tasks never see the sender. */
	if (tracepoint_is(event, "ftrace", "function") && !planner->parser.counting) {
		without_sender = planner_scope(planner) == SCOPE_SYSTEM;
		if (without_sender) {
			event->sender_rule = option->exclude_perf ? SENDER_OUT_AS_ASKED :
								    SENDER_OUT_BY_DEFAULT;
			event->own_filter = g_strdup(option->filter);
		}
	}

	if (!option->filter && !without_sender)
		return true;
	if (event->attr.type != PERF_TYPE_TRACEPOINT)
		return fail(planner->error, ERROR_USAGE,
			    "%s is for tracepoints, which %s is not; give that an -e of its own",
			    option->filter ? "--filter" : "--exclude-perf", event->name);

	event->filter = g_strdup(option->filter);
	if (without_sender)
		planner_exclude_sender(planner, event);
	return true;
}

static bool add_event_option(struct planner *planner, const struct event_option *option)
{
	struct parser *parser = &planner->parser;
	GPtrArray *events = planner->events;
	unsigned int first = events->len;

	if (option->is_definition ? !probe_parse_definitions(parser, option->text, events) :
				    !syntax_parse(parser, option->text, events))
		return false;
	if (events->len == first && option->filter)
		return fail(planner->error, ERROR_USAGE,
			    "--filter is for tracepoints; use -e syscalls:sys_enter_NAME with it");

	for (unsigned int i = first; i < events->len; i++)
		if (!set_filter(planner, event_at(planner, i), option))
			return false;
	return true;
}

bool planner_add_chosen(struct planner *planner)
{
	for (unsigned int i = 0; i < planner->options->events->len; i++)
		if (!add_event_option(planner, planner->options->events->pdata[i]))
			return false;
	return true;
}

static bool make_one_group(struct planner *planner)
{
	g_autoptr(GPtrArray) members = event_list_new();
	GPtrArray *others = planner->events;
	bool ok;

	for (unsigned int i = 0; i < others->len;) {
		if (event_at(planner, i)->role == EVENT_USER) {
			g_clear_pointer(&event_at(planner, i)->group_name, g_free);
			g_ptr_array_add(members, g_ptr_array_steal_index(others, i));
		} else {
			i++;
		}
	}
	planner->events = event_list_new();
	ok = groups_add(&planner->parser, planner->events, members, "");
	g_ptr_array_extend_and_steal(planner->events, others);
	return ok;
}

bool planner_apply_to_all(struct planner *planner)
{
	const struct options *options = planner->options;

	for (unsigned int i = 0; i < planner->events->len; i++) {
		struct event *event = event_at(planner, i);

		if (event->role == EVENT_USER && (options->all_user || options->all_kernel)) {
			event->attr.exclude_kernel = options->all_user;
			event->attr.exclude_user = options->all_kernel;
		}
	}
	return !options->group || make_one_group(planner);
}

enum event_scope planner_scope(const struct planner *planner)
{
	const struct options *options = planner->options;

	if (options_have_tasks(options))
		return SCOPE_THREADS;
	if (!options_have_scope(options) && planner->limits->has_command)
		return SCOPE_COMMAND;

	/* A count cannot be split by task afterwards. */
	if (planner->parser.counting && (options->comms.count || options->aggregation == BY_THREAD))
		return SCOPE_THREADS;
	return SCOPE_SYSTEM;
}

bool planner_set_cgroups(struct planner *planner)
{
	g_auto(GStrv) names = g_strsplit(planner->options->cgroups ?: "", ",", -1);
	unsigned int count = g_strv_length(names), next = 0;

	if (count && planner_scope(planner) != SCOPE_SYSTEM)
		return fail(planner->error, ERROR_USAGE, "-G works on the whole system; add -a");

	for (unsigned int i = 0; i < planner->events->len && (count == 1 || next < count); i++) {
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

static void set_enable_and_inherit(const struct planner *planner, struct parsed_event *parsed)
{
	const struct options *options = planner->options;
	struct event *event = &parsed->event;
	struct perf_event_attr *attr = &event->attr;

	attr->disabled = !event->leader;
	if (event_is_always_cpu_wide(event) || planner->scope == SCOPE_SYSTEM ||
	    planner->scope == SCOPE_FOLLOW)
		return;

	attr->inherit = !options->no_inherit && !(attr->read_format & PERF_FORMAT_GROUP);
	if (parsed->has_inherit)
		attr->inherit = parsed->inherit;
	/* Under --comm each child is looked at by itself, and so must have inherited nothing. */
	perfnet_attr_assign(attr, PERFNET_ATTR_INHERIT_THREAD,
			    attr->inherit && options->comms.count);
	/* An exec would undo an order of --control that came just before it. */
	attr->enable_on_exec = planner->scope == SCOPE_COMMAND && !event->leader &&
			       (!(options->delay.is_set || options->control) ||
				event->role == EVENT_TRACKING);
}

static uint32_t attr_size_needed(const struct perf_event_attr *attr)
{
	if (attr->sample_max_stack)
		return PERF_ATTR_SIZE_VER5;
	if (attr->sample_regs_intr)
		return PERF_ATTR_SIZE_VER4;
	if (attr->sample_regs_user || attr->sample_stack_user || attr->use_clockid)
		return PERF_ATTR_SIZE_VER3;
	if (attr->branch_sample_type)
		return PERF_ATTR_SIZE_VER2;
	return attr->config2 ? PERF_ATTR_SIZE_VER1 : PERF_ATTR_SIZE_VER0;
}

static struct plan *planner_finish(struct planner *planner)
{
	struct plan *plan = g_new0(struct plan, 1);
	uint32_t size = 0;

	for (unsigned int i = 0; i < planner->events->len; i++)
		size = MAX(size, attr_size_needed(&event_at(planner, i)->attr));

	for (unsigned int i = 0; i < planner->events->len; i++) {
		struct event *event = event_at(planner, i);

		set_enable_and_inherit(planner, planner->events->pdata[i]);
		event->attr.size = size;
		if (event->most_precise)
			event->attr.precise_ip = MAX_PRECISION;
	}

	plan->events = g_ptr_array_ref(planner->events);
	plan->scope = planner->scope;
	plan->syscalls = g_steal_pointer(&planner->parser.syscalls);
	plan->machine = planner->parser.source->machine;
	return plan;
}

struct plan *planner_run(bool (*build)(struct planner *planner), const struct options *options,
			 struct event_source *source, const struct plan_limits *limits,
			 GError **error)
{
	struct planner planner = {
		.parser = { .source = source, .error = error },
		.options = options,
		.limits = limits,
		.events = event_list_new(),
		.error = error,
	};
	struct plan *plan = build(&planner) ? planner_finish(&planner) : NULL;

	g_ptr_array_unref(planner.events);
	parser_clear(&planner.parser);
	return plan;
}

bool plan_has_selector(const struct plan *plan, enum selector selector)
{
	for (unsigned int i = 0; i < plan->events->len; i++)
		if (((const struct event *)plan->events->pdata[i])->selector == selector)
			return true;
	return false;
}

void plan_free(struct plan *plan)
{
	if (!plan)
		return;
	g_ptr_array_unref(plan->events);
	g_free(plan->syscalls);
	g_free(plan);
}
