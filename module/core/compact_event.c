// SPDX-License-Identifier: GPL-2.0
#include <perfnet/compact.h>
#include <perfnet/unwind.h>

#include "core/account.h"
#include "core/compact_event.h"
#include "core/recording.h"

#define CHAIN_FIELDS	(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER)

_Static_assert(PERFNET_MAX_EVENTS - 1 <= PERFNET_COMPACT_EVENT, "a record holds any index");

/* Precise samples bypass the handler, and arm64 cannot step over a breakpoint that has one. */
static bool perfnet_compact_may_unwind(const struct perfnet_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	return perfnet_os.caps & PERFNET_CAP_UNWIND && event->flags & PERFNET_OPEN_COMPACT &&
	       (attr->sample_type & CHAIN_FIELDS) == PERF_SAMPLE_CALLCHAIN &&
	       attr->exclude_callchain_user && !attr->precise_ip &&
	       attr->type != PERF_TYPE_BREAKPOINT && attr->sample_max_stack &&
	       attr->sample_max_stack <= PERFNET_UNWIND_MAX_DEPTH;
}

bool perfnet_compact_fits(const struct perfnet_event *event, const struct perfnet_recording *rec)
{
	const struct perf_event_attr *attr = &event->attr;
	u32 kind = PERFNET_RING_COMPACT | attr->write_backward * PERFNET_RING_BACKWARD;

	if (event->flags & PERFNET_OPEN_UNWIND && !perfnet_compact_may_unwind(event))
		return false;
	if (attr->sample_type & PERF_SAMPLE_REGS_USER &&
	    (attr->sample_regs_user != perfnet_os.compact_user_regs ||
	     !(attr->sample_type & PERF_SAMPLE_CALLCHAIN)))
		return false;

	/* Only these two kinds always come with raw data, and only if the event asks for it. */
	if (attr->sample_type & PERF_SAMPLE_RAW ?
	    attr->type != PERF_TYPE_TRACEPOINT && !(event->flags & PERFNET_OPEN_MARKER) :
	    !(event->flags & PERFNET_OPEN_UNWIND))
		return false;
	return !(attr->sample_type & ~PERFNET_COMPACT_FIELDS) && event->cpus[0].cpu >= 0 &&
	       rec->stream.pages[kind];
}

int perfnet_compact_open_chain_event(struct perfnet_event *event, struct perfnet_request *req)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.sample_type = event->attr.sample_type & CHAIN_FIELDS,
		.sample_max_stack = event->attr.sample_max_stack,
		.sample_regs_user = event->attr.sample_regs_user,
		.exclude_callchain_kernel = event->attr.exclude_callchain_kernel,
		.exclude_callchain_user = event->attr.exclude_callchain_user,
	};
	struct file *file = ERR_PTR(-ENODEV);
	u32 cpu;
	int err;

	if (!(event->flags & PERFNET_OPEN_COMPACT) || !(attr.sample_type & PERF_SAMPLE_CALLCHAIN))
		return 0;

	err = perfnet_account_charge(PERFNET_COST_EVENTS, PERFNET_SLOT_BYTES, req);
	if (err)
		return err;
	event->charged += PERFNET_SLOT_BYTES;

	/* An event of a task would give other tasks no user half. Any CPU will do, even if it goes. */
	for (cpu = 0; PTR_ERR_OR_ZERO(file) == -ENODEV && cpu < req->rec->nr_cpus; cpu++) {
		if (perfnet_os_cpu_state(req->rec, cpu) == PERFNET_CPU_ONLINE)
			file = perfnet_os_perf_open(&attr, -1, cpu, NULL, NULL);
	}
	if (!IS_ERR(file))
		event->chain_event = file;
	return PTR_ERR_OR_ZERO(file);
}
