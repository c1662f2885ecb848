// SPDX-License-Identifier: GPL-2.0
#include "events/follow.h"
#include "events/generic.h"
#include "util/message.h"

/*
 * Intel's precise events write their samples past the handler, and so may any PMU that is not the
 * cores'. arm64 cannot step over a breakpoint whose handler is wrapped.
 */
static bool bypasses_handler(const struct parsed_event *parsed)
{
	const struct perf_event_attr *attr = &parsed->event.attr;

	return attr->precise_ip || parsed->event.most_precise ||
	       attr->type == PERF_TYPE_BREAKPOINT ||
	       (attr->type >= PERF_TYPE_MAX && !(parsed->pmu && pmu_is_core(parsed->pmu)));
}

/* On Intel, a hardware event with a period of 1 may become BTS, which bypasses the handler too. */
bool may_bypass_handler(const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	return bypasses_handler((const struct parsed_event *)event) ||
	       (attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT &&
		!attr->freq && attr->sample_period == 1);
}

/*
 * Other tasks would use up the period, or with a frequency would set it. That is harmless for a
 * clock, and for a hardware event at a frequency, which adapts within a time slice. A fixed period
 * would also let a hardware event interrupt every task at any rate, and on Intel a period of 1
 * turns branches into BTS, which bypasses the handler.
 */
static bool shares_period(const struct perf_event_attr *attr)
{
	if (attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT)
		return !attr->freq;
	if (generic_is_clock(attr) ||
	    (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY))
		return false;
	return attr->freq || attr->sample_period != 1;
}

/* A count that a sample or a record carries, and the call stack in the LBR, are a task's own. */
static bool keeps_task_state(const struct parsed_event *parsed)
{
	return parsed->sample_read || parsed->event.attr.inherit_stat ||
	       parsed->event.attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

/* These fire in one task, and the kernel also gives them to the events of the task they name. */
static bool names_another_task(const struct event *event)
{
	static const char *const names[] = {
		"sched_waking", "sched_wakeup", "sched_wakeup_new", "sched_stat_wait",
		"sched_stat_sleep", "sched_stat_iowait", "sched_stat_blocked",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (tracepoint_is(event, "sched", names[i]))
			return true;
	return false;
}

/*
 * A CPU-wide uprobe traps every process that maps the file, and a pinned or exclusive event takes
 * the PMU from all of them. The groups are those that perf probe and tracefs give to a uprobe.
 */
static bool burdens_other_tasks(const struct parsed_event *parsed)
{
	const struct event *event = &parsed->event;
	const char *group = event->system ?: "";

	return event->attr.pinned || event->attr.exclusive || parsed->is_uprobe ||
	       g_str_equal(group, "uprobes") || g_str_has_prefix(group, "probe_") ||
	       g_str_has_prefix(group, "sdt_");
}

bool follow_needs_threads(const struct parsed_event *parsed)
{
	return parsed->has_inherit || bypasses_handler(parsed) ||
	       shares_period(&parsed->event.attr) || keeps_task_state(parsed) ||
	       names_another_task(&parsed->event) || burdens_other_tasks(parsed);
}

bool follow_allows_selection(const struct parsed_event *parsed, GError **error)
{
	const struct event *event = &parsed->event;

	if (keeps_task_state(parsed))
		return fail(error, ERROR_USAGE,
			    "under --comm or -u, all tasks would share the counts of :S and -s, and the LBR's stack; use -p");
	if (shares_period(&event->attr))
		message_info("all tasks count towards the period of %s, so its totals are estimates; -p gives exact ones",
			     event->name);
	return true;
}
