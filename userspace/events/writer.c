// SPDX-License-Identifier: GPL-2.0
/* Which events get the module's writer, and which the kernel's. */
#include <errno.h>
#include <perfnet/compact.h>

#include "events/follow.h"
#include "util/message.h"

#define CHAIN_REGS	(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER)

/* The counts in a sample are told apart by id, so then each thread's event has its own. */
bool plan_shares_ids(const struct plan *plan)
{
	for (guint i = 0; i < plan->events->len; i++) {
		const struct event *event = plan->events->pdata[i];

		if (event->attr.sample_type & PERF_SAMPLE_READ)
			return false;
	}
	return true;
}

bool plan_unwinds(const struct plan *plan)
{
	for (guint i = 0; i < plan->events->len; i++) {
		if (((const struct event *)plan->events->pdata[i])->unwinds)
			return true;
	}
	return false;
}

/* Why the module's writer cannot serve @event, or NULL. */
static const char *obstacle(const struct plan *plan, const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	bool has_raw = attr->type == PERF_TYPE_TRACEPOINT || event->role == EVENT_MARKER;

	if (!has_raw && !event->unwinds)
		return "it is no tracepoint, probe or marker";
	if (may_bypass_handler(event))
		return "its samples may bypass the module, as precise ones do";
	if (!g_strcmp0(event->system, "user_events"))
		return "user events do not pad their data";
	/* The module would pass on nearly all of them, into a ring that is sized for a few. */
	if (!g_strcmp0(event->system, "kvm") && !g_strcmp0(plan->machine, "aarch64"))
		return "on arm64, perf may give its samples to a guest";
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		return "its samples have stack dumps";
	if (attr->sample_type & PERF_SAMPLE_READ)
		return "its samples have counts";
	if (attr->sample_type & PERF_SAMPLE_ADDR)
		return "its samples have data addresses";
	if (attr->sample_type & ~PERFNET_COMPACT_FIELDS ||
	    has_raw != !!(attr->sample_type & PERF_SAMPLE_RAW) ||
	    (attr->sample_type & PERF_SAMPLE_REGS_USER &&
	     ((attr->sample_type & CHAIN_REGS) != CHAIN_REGS ||
	      attr->sample_regs_user != PERFNET_COMPACT_ARM64_REGS)))
		return "its samples have fields that a compact record lacks";
	if (plan->scope == SCOPE_THREADS && !event_is_always_cpu_wide(event) &&
	    !plan_shares_ids(plan))
		return "with :S, each thread has an id of its own";
	return NULL;
}

bool plan_choose_writers(struct plan *plan, enum sample_writer wanted,
			 const struct writer_limits *limits, GError **error)
{
	for (guint i = 0; i < plan->events->len; i++) {
		struct event *event = plan->events->pdata[i];

		if (event->unwinds)
			event->attr.sample_type &= ~(uint64_t)SAMPLE_DUMP_FIELDS;
		event->not_compact = wanted == WRITER_KERNEL ? "--writer=kernel asks for it" :
				     limits->writing ?:
				     (event->unwinds ? limits->unwinding : NULL) ?:
				     obstacle(plan, event);
		event->is_compact = !event->not_compact;
		if (event->unwinds && !event->is_compact)
			event->attr.sample_type |= SAMPLE_DUMP_FIELDS;
		if (wanted == WRITER_MODULE && !event->is_compact &&
		    (event->role == EVENT_USER || (event->role == EVENT_MARKER && !i)))
			return fail(error, EOPNOTSUPP,
				    "the module cannot write %s: %s; use --writer=auto", event->name,
				    event->not_compact);
	}
	return true;
}

void plan_tell_writers(const struct plan *plan)
{
	bool told_of_dumps = false;

	for (guint i = 0; i < plan->events->len; i++) {
		const struct event *event = plan->events->pdata[i];

		if (event->unwinds && !event->is_compact && event->role == EVENT_USER &&
		    !told_of_dumps) {
			message_info("the host will unwind %s from dumps of %u bytes, at a higher cost: %s",
				     event->name, event->attr.sample_stack_user,
				     event->not_compact);
			told_of_dumps = true;
		}
		if (event->is_compact)
			message_debug("%s has the module's writer", event->name);
		else if (event->role != EVENT_TRACKING)
			message_debug("%s has the kernel's writer: %s", event->name,
				      event->not_compact);
	}
}
