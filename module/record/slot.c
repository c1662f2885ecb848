// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>

#include "perf/private.h"
#include "record/recording.h"
#include "record/slot.h"
#include "perf/syscall.h"

/* Ids for slots that open later. The kernel counts its own up from 1. */
static atomic64_t spare_id = ATOMIC64_INIT(1ULL << 48);

static int attach_ring(struct perfnet_recording *rec, struct perfnet_event *event, int cpu,
		       struct file *file, struct perfnet_request *req)
{
	bool backward = event->attr.write_backward;
	struct perfnet_ring *ring;

	if (cpu < 0 || !(backward ? rec->stream.backward.pages : rec->stream.forward.pages))
		return 0;

	ring = perfnet_stream_ring(&rec->stream, cpu, backward, req);
	return PTR_ERR_OR_ZERO(ring) ?: perfnet_perf_set_output(file, ring->owner);
}

static int attach_filter(struct perfnet_event *event, struct file *file,
			 struct perfnet_request *req)
{
	int err = *event->filter ? perfnet_perf_set_filter(file, event->filter) : 0;

	if (err && err != -ENOMEM)
		return perfnet_refuse(req, -EDOM,
				      "the kernel rejects the filter (%pe); check its fields and quotes",
				      ERR_PTR(err));
	return err;
}

/* The event is disabled, or its leader is, so nothing samples while it is adjusted. */
static int open_slot(struct perfnet_recording *rec, struct perfnet_event *event, u32 n, u32 t,
		     struct perfnet_request *req)
{
	struct perfnet_event_slot *leader = event->leader ? &event->leader->cpus[n].slots[t] : NULL;
	struct perfnet_event_cpu *place = &event->cpus[n];
	struct perfnet_event_slot *slot = &place->slots[t];
	struct file *file;
	int err;

	if (leader && !leader->file)
		return leader->error ?: -ENODEV;

	file = perfnet_perf_open(&event->attr, event->tids[t], place->cpu,
				 leader ? leader->file : NULL, event->cgroup);
	if (IS_ERR(file))
		return PTR_ERR(file);

	err = attach_filter(event, file, req) ?: attach_ring(rec, event, place->cpu, file, req);
	if (!err && event->flags & PERFNET_OPEN_FOLLOW)
		err = perfnet_overflow_install(file, perfnet_follow_filter(rec->follow));
	if (!err && event->flags & PERFNET_OPEN_MARKER) {
		err = perfnet_marker_add_sink(file, place->cpu);
		if (err && event->flags & PERFNET_OPEN_FOLLOW)
			perfnet_overflow_remove(file);
	}
	if (err) {
		perfnet_perf_close(file);
		return err;
	}

	/* A file lists its ids up front, so a slot that opens late takes the promised one. */
	slot->id = perfnet_perf_set_id(file, slot->id);
	slot->file = file;
	return 0;
}

static bool is_tolerable(const struct perfnet_event *event, int err)
{
	switch (err) {
	case -ESRCH:	/* the thread has just ended */
	case -ENODEV:	/* the CPU is offline */
		return true;
	case -ENOENT:
	case -EOPNOTSUPP:
		return event->flags & PERFNET_OPEN_PARTIAL;
	default:
		return !err;
	}
}

/* A task's event must exist before the task forks or execs, so it does not wait for its CPU. */
static bool can_open_on(int cpu, pid_t tid)
{
	return cpu < 0 || (tid > 0 ? cpu_present(cpu) : cpu_online(cpu));
}

int perfnet_slots_open(struct perfnet_recording *rec, struct perfnet_event *event, u32 n,
		       struct perfnet_request *req)
{
	struct perfnet_event_cpu *place = &event->cpus[n];
	u32 t;

	lockdep_assert_held(&rec->lock);

	/* Before looking at the CPU: if it comes up meanwhile, it is visited again. */
	if (place->cpu >= 0)
		place->epoch = perfnet_cpu_epoch(place->cpu);

	for (t = 0; t < event->nr_tids; t++) {
		struct perfnet_event_slot *slot = &place->slots[t];

		if (slot->file || slot->error == -ESRCH)
			continue;
		if (event->flags & PERFNET_OPEN_ONE_ID)
			slot->id = place->slots[0].id;

		if (fatal_signal_pending(current))
			return perfnet_refuse(req, -EINTR, "opening it takes too long");
		if (!can_open_on(place->cpu, event->tids[t]))
			slot->error = -ENODEV;
		else
			slot->error = open_slot(rec, event, n, t, req);
		if (!slot->id)
			slot->id = atomic64_inc_return(&spare_id);
		if (!is_tolerable(event, slot->error))
			return slot->error;
		cond_resched();
	}
	return 0;
}

void perfnet_slots_ioctl(struct perfnet_event *event, u32 n, unsigned int command)
{
	u32 t;

	for (t = 0; t < event->nr_tids; t++) {
		if (event->cpus[n].slots[t].file)
			perfnet_perf_ioctl(event->cpus[n].slots[t].file, command, 0);
		cond_resched();
	}
}

void perfnet_slots_read(struct perfnet_event *event, u32 n, struct perfnet_totals *totals)
{
	u32 t;

	*totals = event->cpus[n].past;
	for (t = 0; t < event->nr_tids; t++) {
		struct file *file = event->cpus[n].slots[t].file;
		u64 enabled, running;

		if (!file)
			continue;
		totals->value += perf_event_read_value(perfnet_perf_event(file), &enabled,
						       &running);
		totals->enabled += enabled;
		totals->running += running;
		totals->lost += perfnet_perf_lost(file);
		cond_resched();
	}
}

/* Someone else can hold the file for a moment, so it must not point into this module. */
void perfnet_slots_unhook(struct perfnet_recording *rec, struct perfnet_event *event, u32 n)
{
	struct file *file = event->cpus[n].slots[0].file;

	if (file && event->flags & PERFNET_OPEN_MARKER)
		perfnet_marker_remove_sink(file, event->cpus[n].cpu);
	if (file && event->flags & PERFNET_OPEN_FOLLOW)
		perfnet_overflow_remove(file);
}

void perfnet_slots_close(struct perfnet_event *event, u32 n)
{
	u32 t;

	for (t = 0; t < event->nr_tids; t++) {
		perfnet_perf_close(event->cpus[n].slots[t].file);
		event->cpus[n].slots[t].file = NULL;
		cond_resched();
	}
}
