// SPDX-License-Identifier: GPL-2.0
#include "log.h"
#include "lib/payload.h"
#include "perf/private.h"
#include "record/recording.h"
#include "perf/syscall.h"

static void ioctl_everywhere(struct perfnet_event *event, unsigned int command)
{
	u32 n;

	for (n = 0; n < event->nr_cpus; n++)
		perfnet_slots_ioctl(event, n, command);
}

static bool any_enabled(struct perfnet_recording *rec)
{
	struct perfnet_event *event;
	unsigned long i;

	xa_for_each(&rec->events, i, event) {
		if (event->enabled)
			return true;
	}
	return false;
}

int perfnet_events_enable(struct perfnet_recording *rec, struct perfnet_request *req)
{
	u32 i, end;
	int err = perfnet_get_range(req, rec->nr_events, &i, &end);

	if (!err && !rec->stopped && !any_enabled(rec))
		err = perfnet_events_add_latecomers(rec, req);
	if (err || rec->stopped)
		return err;

	rec->sampling = rec->stream.forward.pages;
	for (; i < end; i++) {
		struct perfnet_event *event = xa_load(&rec->events, i);

		event->enabled = true;
		ioctl_everywhere(event, PERF_EVENT_IOC_ENABLE);
	}
	perfnet_events_enable_latecomers(rec);
	return 0;
}

int perfnet_events_count(struct perfnet_recording *rec, struct perfnet_request *req)
{
	u32 i, n, end;
	int err = perfnet_get_range(req, rec->nr_events, &i, &end);

	for (; !err && i < end; i++) {
		struct perfnet_event *event = xa_load(&rec->events, i);

		for (n = 0; n < event->nr_cpus; n++) {
			struct perfnet_totals totals;

			perfnet_slots_read(event, n, &totals);
			perfnet_put_le64(&req->out, totals.value);
			perfnet_put_le64(&req->out, totals.enabled);
			perfnet_put_le64(&req->out, totals.running);
			perfnet_put_le64(&req->out, totals.lost);
		}
	}
	return err;
}

void perfnet_events_disable(struct perfnet_recording *rec)
{
	struct perfnet_event *event;
	unsigned long i;

	xa_for_each(&rec->events, i, event)
		ioctl_everywhere(event, PERF_EVENT_IOC_DISABLE);

	/* A task record may be half written on another CPU. */
	if (rec->stream.forward.pages)
		synchronize_rcu();
}

void perfnet_events_free(struct perfnet_recording *rec)
{
	struct perfnet_event *event;
	unsigned long i;
	u32 n;

	xa_for_each(&rec->events, i, event) {
		for (n = 0; n < event->nr_cpus; n++)
			perfnet_slots_unhook(rec, event, n);
	}
	synchronize_rcu();
	while (rec->nr_events)
		perfnet_event_free(xa_erase(&rec->events, --rec->nr_events));
	xa_destroy(&rec->events);
}

/* The index of the event's place on @cpu, if that was opened before @epoch. */
static int stale_place(const struct perfnet_event *event, int cpu, unsigned int epoch)
{
	u32 n;

	for (n = 0; n < event->nr_cpus; n++) {
		if (event->cpus[n].cpu == cpu)
			return (int)(epoch - event->cpus[n].epoch) > 0 ? n : -1;
	}
	return -1;
}

/* Events that follow a task survive their CPU's absence. */
static void close_dead(struct perfnet_recording *rec, int cpu, unsigned int epoch)
{
	struct perfnet_event *event;
	bool hooked = false;
	unsigned long i;

	xa_for_each(&rec->events, i, event) {
		int n = stale_place(event, cpu, epoch);

		if (n < 0 || event->tids[0] > 0)
			continue;
		perfnet_slots_ioctl(event, n, PERF_EVENT_IOC_DISABLE);
		perfnet_slots_unhook(rec, event, n);
		hooked |= event->flags & (PERFNET_OPEN_FOLLOW | PERFNET_OPEN_MARKER);
	}
	if (hooked)
		synchronize_rcu_expedited();

	xa_for_each(&rec->events, i, event) {
		int n = stale_place(event, cpu, epoch);

		if (n < 0 || event->tids[0] > 0)
			continue;
		perfnet_slots_read(event, n, &event->cpus[n].past);
		perfnet_slots_close(event, n);
	}
}

static void reopen(struct perfnet_recording *rec, int cpu, unsigned int epoch)
{
	struct perfnet_request req = {};
	struct perfnet_event *event;
	unsigned long i;

	xa_for_each(&rec->events, i, event) {
		int n = stale_place(event, cpu, epoch);
		int err = n < 0 ? 0 : perfnet_slots_open(rec, event, n, &req);

		if (err)
			perfnet_log("CPU %d came online, but event %lu cannot be opened there (%pe)",
				    cpu, i, ERR_PTR(err));
	}

	/* Last first: members before their leader, and tracking before sampling. */
	for (i = rec->nr_events; i--;) {
		int n;

		event = xa_load(&rec->events, i);
		for (n = 0; event->enabled && n < event->nr_cpus; n++) {
			if (event->cpus[n].cpu == cpu)
				perfnet_slots_ioctl(event, n, PERF_EVENT_IOC_ENABLE);
		}
	}
}

static bool any_stale(struct perfnet_recording *rec, int cpu, unsigned int epoch)
{
	struct perfnet_event *event;
	unsigned long i;

	xa_for_each(&rec->events, i, event) {
		if (stale_place(event, cpu, epoch) >= 0)
			return true;
	}
	return false;
}

void perfnet_events_replug(struct perfnet_recording *rec)
{
	int cpu;

	mutex_lock(&rec->lock);
	for_each_online_cpu(cpu) {
		unsigned int epoch = perfnet_cpu_epoch(cpu);

		if (any_stale(rec, cpu, epoch)) {
			close_dead(rec, cpu, epoch);
			reopen(rec, cpu, epoch);
		}
		cond_resched();
	}
	mutex_unlock(&rec->lock);
}

/* perf reads the field for each sample, and has no ioctl for it. */
void perfnet_events_set_wakeups(struct perfnet_recording *rec, bool on)
{
	struct perfnet_event *event;
	unsigned long i;
	u32 n;

	xa_for_each(&rec->events, i, event) {
		u32 every = event->attr.wakeup_events;

		for (n = 0; every && event->tids[0] < 0 && n < event->nr_cpus; n++) {
			struct file *file = event->slots[n].file;

			if (file)
				perfnet_perf_set_wakeup_events(file, on ? every : 0);
		}
	}
}

/* Unlike a read of the counts, this interrupts no CPU. */
u64 perfnet_events_lost(struct perfnet_recording *rec)
{
	struct perfnet_event *event;
	unsigned long i;
	u64 lost = 0;
	u32 n;

	lockdep_assert_held(&rec->lock);
	xa_for_each(&rec->events, i, event) {
		for (n = 0; n < event->nr_cpus; n++)
			lost += event->cpus[n].past.lost;
		for (n = 0; n < event->nr_cpus * event->nr_tids; n++) {
			struct file *file = event->slots[n].file;

			if (file)
				lost += perfnet_perf_lost(file);
		}
	}
	return lost;
}
