// SPDX-License-Identifier: GPL-2.0
#include "core/account.h"
#include "core/event.h"
#include "core/recording.h"

/* What a slot's filter takes, for each letter. */
#define FILTER_BYTES	64

static u64 perfnet_slot_cost(const struct perfnet_event *event)
{
	return PERFNET_SLOT_BYTES + FILTER_BYTES * strlen(event->filter);
}

/*
 * An id for a slot that is not open. It lies far above the kernel's, which count
 * from 1. It is unique among all recordings, since a task's events are told by id.
 */
static u64 perfnet_spare_id(void)
{
	static DEFINE_MUTEX(lock);
	static u64 last = 1ULL << 48;
	u64 id;

	mutex_lock(&lock);
	id = ++last;
	mutex_unlock(&lock);
	return id;
}

struct perfnet_event *perfnet_event_new(u32 nr_cpus, u32 nr_tids, struct perfnet_request *req)
{
	struct perfnet_event *event;
	size_t size = sizeof(*event) + nr_cpus * sizeof(*event->cpus);

	/* The rest of the request has the tids and the filter. */
	u64 cost = size + (u64)nr_cpus * nr_tids * sizeof(*event->slots) + req->in.left;
	u32 n;

	if (perfnet_account_charge(PERFNET_COST_EVENTS, cost, req))
		return NULL;
	event = perfnet_zalloc(size);
	if (!event) {
		perfnet_account_refund(PERFNET_COST_EVENTS, cost);
		return NULL;
	}

	event->charged = cost;
	event->tids = perfnet_zalloc(nr_tids * sizeof(*event->tids));
	event->slots = perfnet_zalloc((size_t)nr_cpus * nr_tids * sizeof(*event->slots));
	if (!event->tids || !event->slots) {
		perfnet_event_free(event);
		return NULL;
	}

	event->nr_cpus = nr_cpus;
	event->nr_tids = nr_tids;
	event->tids[0] = -1;
	event->cpus[0].cpu = -1;
	for (n = 0; n < nr_cpus; n++)
		event->cpus[n].slots = event->slots + n * nr_tids;
	return event;
}

void perfnet_event_free(struct perfnet_event *event)
{
	u32 n;

	for (n = 0; n < event->nr_cpus; n++) {
		perfnet_slots_close(event, n);
		perfnet_free(event->cpus[n].stages);
	}
	if (event->chain_event)
		perfnet_os_perf_close(event->chain_event);
	if (event->cgroup)
		perfnet_os_file_close(event->cgroup);
	perfnet_account_refund(PERFNET_COST_EVENTS, event->charged);
	perfnet_free(event->filter);
	perfnet_free(event->slots);
	perfnet_free(event->tids);
	perfnet_free(event);
}

int perfnet_check_slots(struct perfnet_request *req, u64 more)
{
	if (more > PERFNET_MAX_SLOTS - req->rec->nr_slots)
		return perfnet_refuse(req, -E2BIG,
				      "events times CPUs times threads is above the limit of %d",
				      PERFNET_MAX_SLOTS);
	return 0;
}

static int perfnet_slot_hook(const struct perfnet_event *event, struct perfnet_event_cpu *row,
			     struct file *file, const struct perfnet_ring *perfs,
			     struct perfnet_request *req)
{
	u32 kind = PERFNET_RING_COMPACT | event->attr.write_backward * PERFNET_RING_BACKWARD;
	struct perfnet_ring *ring = NULL;

	if (event->flags & PERFNET_OPEN_COMPACT) {
		ring = perfnet_stream_ring(&req->rec->stream, row->cpu, kind, req);
		if (IS_ERR(ring))
			return PTR_ERR(ring);
		ring->beside = perfs;
	}
	return perfnet_os.hook_event(event, row, file, ring, req);
}

/* A compact event has perf's ring too, for its other records and for a rare sample. */
static int perfnet_slot_set_up(const struct perfnet_event *event, struct perfnet_event_cpu *row,
			       struct file *file, u64 *id, struct perfnet_request *req)
{
	int err = *event->filter ? perfnet_os_perf_set_filter(file, event->filter) : 0;
	struct perfnet_ring *ring;

	if (err && err != -ENOMEM)
		return perfnet_refuse(req, -EDOM,
				      "the kernel rejects the filter (" PERFNET_PE
				      "); check its fields and quotes", perfnet_pe(err));
	if (err)
		return err;

	/* A perf.data lists its ids up front, so a slot that opens late keeps its first id. */
	ring = perfnet_stream_ring(&req->rec->stream, row->cpu,
				   event->attr.write_backward * PERFNET_RING_BACKWARD, req);
	err = IS_ERR(ring) ? PTR_ERR(ring) : perfnet_os_perf_attach(file, ring, id);
	if (!err && event->flags & PERFNET_OPEN_HOOKED)
		err = perfnet_slot_hook(event, row, file, ring, req);
	return err;
}

/* The event is disabled, or its leader is, so nothing samples while it is set up. */
static int perfnet_slot_open(struct perfnet_event *event, u32 n, u32 t, struct perfnet_request *req)
{
	struct perfnet_event_slot *leader = event->leader ? &event->leader->cpus[n].slots[t] : NULL;
	struct perfnet_event_slot *slot = &event->cpus[n].slots[t];
	int cpu = event->cpus[n].cpu;
	pid_t tid = event->tids[t];
	struct file *file;
	int err;

	/* A task's event must exist before the task forks or execs, so it cannot wait for its CPU. */
	if (cpu >= 0 && perfnet_os_cpu_state(req->rec, cpu) <
			(tid > 0 ? PERFNET_CPU_PRESENT : PERFNET_CPU_ONLINE))
		return -ENODEV;
	if (leader && !leader->file)
		return leader->error ?: -ENODEV;

	file = perfnet_os_perf_open(&event->attr, tid, cpu, leader ? leader->file : NULL,
				    event->cgroup);
	if (IS_ERR(file))
		return PTR_ERR(file);

	err = perfnet_slot_set_up(event, &event->cpus[n], file, &slot->id, req);
	if (err)
		perfnet_os_perf_close(file);
	else
		slot->file = file;
	return err;
}

static bool perfnet_slot_error_is_fatal(const struct perfnet_event *event, int err)
{
	if (err == -ENOENT || err == -EOPNOTSUPP)
		return !(event->flags & PERFNET_OPEN_PARTIAL);

	/* ESRCH is a thread that has just ended, and ENODEV a CPU that is offline. */
	return err && err != -ESRCH && err != -ENODEV;
}

static int perfnet_slots_open_missing(struct perfnet_event *event, u32 n,
				      struct perfnet_request *req)
{
	struct perfnet_event_cpu *row = &event->cpus[n];
	struct perfnet_recording *rec = req->rec;
	u32 t;

	lockdep_assert_held(&rec->lock);

	/* The epoch is read first, so a CPU that comes up meanwhile is visited again. */
	if (row->cpu >= 0)
		row->epoch = perfnet_os_cpu_epoch(rec, row->cpu);

	for (t = 0; t < event->nr_tids; t++) {
		struct perfnet_event_slot *slot = &row->slots[t];

		if (slot->file || slot->error == -ESRCH)
			continue;
		if (event->flags & PERFNET_OPEN_ONE_ID)
			slot->id = row->slots[0].id;

		if (perfnet_os_checkpoint(req))
			return perfnet_refuse(req, -EINTR, "opening it takes too long");
		slot->error = perfnet_slot_open(event, n, t, req);
		if (!slot->id)
			slot->id = perfnet_spare_id();
		if (perfnet_slot_error_is_fatal(event, slot->error))
			return slot->error;
	}
	return 0;
}

static u32 perfnet_slots_count(const struct perfnet_event *event, u32 n, bool only_open)
{
	u32 t, count = 0;

	for (t = 0; t < event->nr_tids; t++) {
		const struct perfnet_event_slot *slot = &event->cpus[n].slots[t];

		count += slot->file || (!only_open && slot->error != -ESRCH);
	}
	return count;
}

/*
 * A row is charged as a whole, so that one with too many threads is refused at once.
 * It stays paid for while it is closed, so that its CPU can always come back.
 */
int perfnet_slots_open(struct perfnet_event *event, u32 n, struct perfnet_request *req)
{
	u32 *paid = &event->cpus[n].paid, wanted = perfnet_slots_count(event, n, false), open;
	u64 cost = perfnet_slot_cost(event);
	int err;

	wanted = max(wanted, *paid);
	err = perfnet_account_charge(PERFNET_COST_EVENTS, cost * (wanted - *paid), req);
	if (err)
		return err;

	err = perfnet_slots_open_missing(event, n, req);
	open = perfnet_slots_count(event, n, true);
	open = max(open, *paid);
	perfnet_account_refund(PERFNET_COST_EVENTS, cost * (wanted - open));
	event->charged += cost * (open - *paid);
	*paid = open;
	return err;
}

void perfnet_slots_ioctl(const struct perfnet_event *event, u32 n, unsigned int command)
{
	u32 t;

	for (t = 0; t < event->nr_tids; t++) {
		if (event->cpus[n].slots[t].file)
			perfnet_os_perf_ioctl(event->cpus[n].slots[t].file, command, 0);
		cond_resched();
	}
}

/* That count lasts through hotplug, so it is no part of ->past. */
u64 perfnet_slots_lost_by_writer(const struct perfnet_event *event, u32 n)
{
	return event->cpus[n].stages ? perfnet_os.lost_by_writer(event->cpus[n].stages) : 0;
}

struct perfnet_totals perfnet_slots_read(const struct perfnet_event *event, u32 n)
{
	struct perfnet_totals totals = event->cpus[n].past;
	u32 t;

	for (t = 0; t < event->nr_tids; t++) {
		if (event->cpus[n].slots[t].file)
			perfnet_os_perf_read(event->cpus[n].slots[t].file, &totals);
		cond_resched();
	}
	return totals;
}

bool perfnet_slots_unhook(const struct perfnet_event *event, u32 n)
{
	const struct perfnet_event_cpu *row = &event->cpus[n];
	bool any = false;
	u32 t;

	for (t = 0; event->flags & PERFNET_OPEN_HOOKED && t < event->nr_tids; t++) {
		if (row->slots[t].file)
			perfnet_os.unhook_event(event->flags, row->cpu, row->slots[t].file);
		any |= !!row->slots[t].file;
		cond_resched();
	}
	return any;
}

static void perfnet_close_slots(struct perfnet_event_slot *slot, u32 count)
{
	for (; count; count--, slot++) {
		if (slot->file)
			perfnet_os_perf_close(slot->file);
		slot->file = NULL;
		cond_resched();
	}
}

void perfnet_slots_close(struct perfnet_event *event, u32 n)
{
	perfnet_close_slots(event->cpus[n].slots, event->nr_tids);
}

void perfnet_event_close_all_but_one(struct perfnet_event *event)
{
	u32 i = 0, count = event->nr_cpus * event->nr_tids;

	while (i < count && !event->slots[i++].file)
		;
	perfnet_close_slots(event->slots + i, count - i);
	perfnet_account_settle(PERFNET_COST_EVENTS, &event->charged, PERFNET_SLOT_BYTES);
}
