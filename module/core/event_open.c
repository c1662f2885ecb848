// SPDX-License-Identifier: GPL-2.0
#include "core/cgroup.h"
#include "core/compact_event.h"
#include "core/event_open.h"
#include "core/policy.h"
#include "core/queries.h"
#include "core/recording.h"
#include "core/sender_filter.h"

#define OPEN_FLAGS	(PERFNET_OPEN_FOLLOW | PERFNET_OPEN_MARKER | PERFNET_OPEN_PARTIAL | \
			 PERFNET_OPEN_ONE_ID | PERFNET_OPEN_COMPACT | PERFNET_OPEN_UNWIND)

/* Whether the event fits beside those that the recording has. */
static int perfnet_open_check_limits(const struct perfnet_open *open, struct perfnet_request *req)
{
	u64 slots = (u64)(le32_to_cpu(open->nr_cpus) ?: 1) * (le32_to_cpu(open->nr_tids) ?: 1);
	u32 leader = le32_to_cpu(open->leader), nr_events = req->rec->events.len;

	if (nr_events == PERFNET_MAX_EVENTS)
		return perfnet_refuse(req, -E2BIG, "a recording's limit is %d events",
				      PERFNET_MAX_EVENTS);
	if (perfnet_check_slots(req, slots))
		return -E2BIG;
	if (le32_to_cpu(open->index) != nr_events || le32_to_cpu(open->flags) & ~OPEN_FLAGS ||
	    le32_to_cpu(open->nr_cpus) > req->rec->nr_cpus ||
	    (leader >= nr_events && leader != PERFNET_NO_LEADER))
		return perfnet_request_malformed(req);
	return 0;
}

static int perfnet_open_get_cpus_and_tids(struct perfnet_event *event,
					  const struct perfnet_open *open,
					  struct perfnet_request *req)
{
	u32 i;

	for (i = 0; i < le32_to_cpu(open->nr_cpus); i++) {
		u32 cpu = perfnet_get_le32(&req->in);

		if (cpu >= req->rec->nr_cpus ||
		    perfnet_os_cpu_state(req->rec, cpu) == PERFNET_CPU_IMPOSSIBLE)
			return perfnet_refuse(req, -EDOM, "the target has no CPU %u", cpu);
		event->cpus[i].cpu = cpu;
	}
	for (i = 0; i < le32_to_cpu(open->nr_tids); i++) {
		event->tids[i] = perfnet_get_le32(&req->in);
		if (event->tids[i] <= 0)
			return perfnet_request_malformed(req);
	}
	return 0;
}

/* The kprobe and uprobe PMUs make a probe out of an attr, and take a pointer from it. */
static int perfnet_open_check_pmu(const struct perf_event_attr *attr, const char *type_path,
				  struct perfnet_request *req)
{
	/* A hardware event names its PMU in the upper half of the config. */
	bool extended = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
	u32 forbidden, type = extended ? attr->config >> PERF_PMU_TYPE_SHIFT : attr->type;
	int err;

	if (type < PERF_TYPE_MAX)
		return 0;

	err = perfnet_meta_number(type_path, &forbidden, req);
	if (!err && type == forbidden)
		return perfnet_refuse(req, -EPERM,
				      "an attr may not create a probe; use -e kprobe:NAME, with a key");
	return err == -ENOENT ? 0 : err;
}

static bool perfnet_open_is_consistent(const struct perfnet_event *event,
				       const struct perfnet_recording *rec)
{
	const struct perf_event_attr *attr = &event->attr;
	const struct perfnet_event *leader = event->leader;
	bool cpu_wide = event->tids[0] < 0 && event->cpus[0].cpu >= 0;

	if ((event->cgroup || event->flags & (PERFNET_OPEN_FOLLOW | PERFNET_OPEN_MARKER)) &&
	    !cpu_wide)
		return false;
	if (event->flags & (PERFNET_OPEN_COMPACT | PERFNET_OPEN_UNWIND) &&
	    !perfnet_compact_fits(event, rec))
		return false;
	if (leader && (leader->has_run || leader->nr_cpus != event->nr_cpus ||
		       leader->nr_tids != event->nr_tids))
		return false;
	if (!leader && !attr->disabled)
		return false;

	/* arm64 cannot step over a breakpoint whose handler is wrapped. */
	if (event->flags & PERFNET_OPEN_FOLLOW &&
	    (!rec->follows || attr->inherit || attr->type == PERF_TYPE_BREAKPOINT))
		return false;
	return !(event->flags & PERFNET_OPEN_MARKER) ||
	       (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_BPF_OUTPUT);
}

/* Reads the rest of the payload into @event. */
static int perfnet_open_parse(struct perfnet_event *event, const struct perfnet_open *open,
			      struct perfnet_request *req)
{
	struct perf_event_attr *attr = &event->attr;
	const char *filter, *cgroup;
	int err;

	err = perfnet_get_attr(req, le32_to_cpu(open->attr_size), attr) ?:
	      perfnet_open_get_cpus_and_tids(event, open, req);
	if (err)
		return err;

	filter = perfnet_get_text(&req->in);
	cgroup = perfnet_get_text(&req->in);
	err = perfnet_request_parsed(req) ?:
	      perfnet_open_check_pmu(attr, "sys/bus/event_source/devices/kprobe/type", req) ?:
	      perfnet_open_check_pmu(attr, "sys/bus/event_source/devices/uprobe/type", req);
	if (!err && *cgroup)
		err = perfnet_cgroup_open(cgroup, &event->cgroup, req);
	if (err)
		return err;

	event->index = le32_to_cpu(open->index);
	event->flags = le32_to_cpu(open->flags);
	event->leader = perfnet_array_get(&req->rec->events, le32_to_cpu(open->leader));
	if (event->flags & PERFNET_OPEN_HOOKED && !perfnet_os.hook_event)
		return perfnet_refuse(req, -EOPNOTSUPP,
				      "that needs the module, and the target runs the mini recorder");
	if (!perfnet_open_is_consistent(event, req->rec))
		return perfnet_request_malformed(req);

	/* The kernel would refuse a depth above its own limit, which is for its own half. */
	if (event->flags & PERFNET_OPEN_UNWIND) {
		event->unwind_depth = attr->sample_max_stack;
		attr->sample_max_stack = 0;
	}

	/* Only no-delay mode bounds its passes, so that the sender cannot keep waking itself. */
	if (!req->rec->pace.no_delay)
		attr->wakeup_events = 0;
	if (perfnet_os.adjust_attr)
		perfnet_os.adjust_attr(req->rec, attr);

	if (strlen(filter) >= PAGE_SIZE)
		return perfnet_refuse(req, -E2BIG, "a filter's limit is %u bytes; shorten it",
				      (u32)PAGE_SIZE - 1);
	event->filter = perfnet_alloc(strlen(filter) + 1);
	if (!event->filter)
		return -ENOMEM;
	memcpy(event->filter, filter, strlen(filter) + 1);
	perfnet_sender_filter_take(event);
	return 0;
}

/* An event that is open nowhere is an error, unless it waits for a CPU to come online. */
static int perfnet_open_all_slots(struct perfnet_event *event, struct perfnet_request *req)
{
	int err = 0;
	u32 n;

	for (n = 0; !err && n < event->nr_cpus; n++)
		err = perfnet_slots_open(event, n, req);
	if (err)
		return err;

	for (n = 0; n < event->nr_cpus * event->nr_tids; n++) {
		int cpu = event->cpus[n / event->nr_tids].cpu;

		if (event->slots[n].file)
			return 0;
		if (cpu < 0 || perfnet_os_cpu_state(req->rec, cpu) == PERFNET_CPU_ONLINE)
			err = event->slots[n].error;
	}
	return err;
}

static int perfnet_open_and_add(struct perfnet_event *event, struct perfnet_request *req)
{
	struct perfnet_recording *rec = req->rec;
	bool hooked = false;
	int err;
	u32 n;

	mutex_lock(&rec->lock);
	rec->opening = true;
	err = perfnet_compact_open_chain_event(event, req) ?: perfnet_open_all_slots(event, req) ?:
	      perfnet_array_add(&rec->events, event);
	if (!err && perfnet_os.count_copies) {
		err = perfnet_os.count_copies(event, req);
		rec->events.len -= !!err;
	}
	if (!err)
		rec->nr_slots += event->nr_cpus * event->nr_tids;
	rec->opening = false;
	mutex_unlock(&rec->lock);
	if (!err)
		return 0;

	for (n = 0; n < event->nr_cpus; n++)
		hooked |= perfnet_slots_unhook(event, n);
	if (hooked)
		perfnet_os_synchronize(false);
	return perfnet_os.explain_open && !*req->why ? perfnet_os.explain_open(err, req) : err;
}

static int perfnet_open_new_event(const struct perfnet_open *open, struct perfnet_request *req)
{
	int err = perfnet_open_check_limits(open, req);
	struct perfnet_event *event;

	if (err)
		return err;

	event = perfnet_event_new(le32_to_cpu(open->nr_cpus) ?: 1, le32_to_cpu(open->nr_tids) ?: 1,
				  req);
	if (!event)
		return -ENOMEM;

	err = perfnet_open_parse(event, open, req) ?: perfnet_open_and_add(event, req);
	if (err)
		perfnet_event_free(event);
	return err;
}

int perfnet_serve_open(struct perfnet_request *req)
{
	const struct perfnet_array *events = &req->rec->events;
	const struct perfnet_event *event;
	struct perfnet_open open;
	u32 i, index;
	int err;

	if (!perfnet_get(&req->in, &open, sizeof(open)))
		return perfnet_request_malformed(req);

	/* After a resume, the host may ask again for one that is open. */
	index = le32_to_cpu(open.index);
	err = index < events->len ? 0 : perfnet_open_new_event(&open, req);
	if (err)
		return err;

	event = events->items[index];
	for (i = 0; i < event->nr_cpus * event->nr_tids; i++) {
		const struct perfnet_slot slot = {
			.id = cpu_to_le64(event->slots[i].id),
			.error = cpu_to_le32(-event->slots[i].error),
		};

		perfnet_put(&req->out, &slot, sizeof(slot));
	}
	return 0;
}
