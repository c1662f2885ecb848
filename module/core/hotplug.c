// SPDX-License-Identifier: GPL-2.0
#include "core/event.h"
#include "core/hotplug.h"
#include "core/log.h"
#include "core/queries.h"

/* The index of the event's row for @cpu, or -1. */
static int perfnet_hotplug_row(const struct perfnet_event *event, int cpu)
{
	u32 n;

	for (n = 0; n < event->nr_cpus; n++) {
		if (event->cpus[n].cpu == cpu)
			return n;
	}
	return -1;
}

/* The same, but only if that row was opened before @epoch. */
static int perfnet_hotplug_stale_row(const struct perfnet_event *event, int cpu, unsigned int epoch)
{
	int n = perfnet_hotplug_row(event, cpu);

	return n >= 0 && (int)(epoch - event->cpus[n].epoch) > 0 ? n : -1;
}

/* Returns whether any event has a stale row on @cpu. */
static bool perfnet_hotplug_close_dead(struct perfnet_recording *rec, int cpu, unsigned int epoch)
{
	bool any_stale = false, hooked = false;
	struct perfnet_event *event;
	u32 i;

	perfnet_array_for_each(&rec->events, i, event) {
		int n = perfnet_hotplug_stale_row(event, cpu, epoch);

		any_stale |= n >= 0;
		if (n >= 0 && event->tids[0] < 0) {
			perfnet_slots_ioctl(event, n, PERF_EVENT_IOC_DISABLE);
			hooked |= perfnet_slots_unhook(event, n);
		}
	}
	if (hooked)
		perfnet_os_synchronize(true);

	/* A group's members go first, since reading one may need its leader. */
	for (i = rec->events.len; any_stale && i--;) {
		int n;

		event = rec->events.items[i];
		n = perfnet_hotplug_stale_row(event, cpu, epoch);
		if (n >= 0 && event->tids[0] < 0) {
			event->cpus[n].past = perfnet_slots_read(event, n);
			perfnet_slots_close(event, n);
		}
	}
	return any_stale;
}

/* The kernel lowers this by itself when samples take too long, and then refuses a higher rate. */
static u32 perfnet_max_sample_rate(struct perfnet_request *req)
{
	u32 rate;

	return perfnet_meta_number("proc/sys/kernel/perf_event_max_sample_rate", &rate, req) ?
	       0 : rate;
}

/* Each sample has its period, so a CPU that samples at a lower rate still gets its true share. */
static int perfnet_hotplug_open_row(struct perfnet_event *event, u32 n, struct perfnet_request *req)
{
	u64 wanted = event->attr.sample_freq;
	int err = perfnet_slots_open(event, n, req);
	u32 most = err == -EINVAL && event->attr.freq ? perfnet_max_sample_rate(req) : 0;

	if (most && most < wanted) {
		event->attr.sample_freq = most;
		err = perfnet_slots_open(event, n, req);
		event->attr.sample_freq = wanted;
	}
	return err;
}

/* Why a slot of the row is not open although its thread lives, or 0. */
static int perfnet_hotplug_row_error(const struct perfnet_event *event, u32 n)
{
	u32 t;

	for (t = 0; t < event->nr_tids; t++) {
		const struct perfnet_event_slot *slot = &event->cpus[n].slots[t];

		if (!slot->file && slot->error != -ESRCH)
			return slot->error;
	}
	return 0;
}

static void perfnet_hotplug_reopen_row(struct perfnet_recording *rec, struct perfnet_event *event,
				       u32 n)
{
	struct perfnet_request unanswered = { .rec = rec };
	struct perfnet_event_cpu *row = &event->cpus[n];
	int before = perfnet_hotplug_row_error(event, n);
	int err = perfnet_hotplug_open_row(event, n, &unanswered) ?:
		  perfnet_hotplug_row_error(event, n);

	if (perfnet_os.count_copies)
		err = perfnet_os.count_copies(event, &unanswered) ?: err;

	/* The host knows that this CPU lacks the event. */
	if (err == before && (err == -ENOENT || err == -EOPNOTSUPP))
		return;

	/* The CPU has gone again, and gets another try when it is back. */
	if (err == -ENODEV && (perfnet_os_cpu_state(rec, row->cpu) != PERFNET_CPU_ONLINE ||
			       perfnet_os_cpu_epoch(rec, row->cpu) != row->epoch))
		return;

	/* An older host does not ask for the gaps. */
	if (err)
		perfnet_log("CPU %d came online, but an event cannot be opened there (" PERFNET_PE
			    ")", row->cpu, perfnet_pe(err));
	row->gap = row->gap ?: err;
	row->came_late |= event->enabled && event->tids[0] < 0;
	rec->has_gaps |= row->gap || row->came_late;
}

static void perfnet_hotplug_open(struct perfnet_recording *rec, int cpu, unsigned int epoch)
{
	struct perfnet_event *event;
	u32 i;

	perfnet_array_for_each(&rec->events, i, event) {
		int n = perfnet_hotplug_stale_row(event, cpu, epoch);

		if (n >= 0)
			perfnet_hotplug_reopen_row(rec, event, n);
	}

	/* The last is enabled first: members before their leader, and tracking before sampling. */
	for (i = rec->events.len; i--;) {
		int n;

		event = rec->events.items[i];
		n = perfnet_hotplug_row(event, cpu);
		if (n >= 0 && event->enabled)
			perfnet_slots_ioctl(event, n, PERF_EVENT_IOC_ENABLE);
		/* A member opens enabled, and the host may have switched it off. */
		else if (n >= 0 && event->has_run)
			perfnet_slots_ioctl(event, n, PERF_EVENT_IOC_DISABLE);
	}
}

void perfnet_hotplug_reopen(struct perfnet_recording *rec)
{
	u32 cpu;

	mutex_lock(&rec->lock);
	for (cpu = 0; cpu < rec->nr_cpus; cpu++) {
		unsigned int epoch = perfnet_os_cpu_epoch(rec, cpu);

		if (perfnet_os_cpu_state(rec, cpu) == PERFNET_CPU_ONLINE &&
		    perfnet_hotplug_close_dead(rec, cpu, epoch))
			perfnet_hotplug_open(rec, cpu, epoch);
		cond_resched();
	}
	mutex_unlock(&rec->lock);
}

int perfnet_serve_gaps(struct perfnet_request *req)
{
	struct perfnet_event *event;
	u32 i, n;

	perfnet_array_for_each(&req->rec->events, i, event) {
		for (n = 0; n < event->nr_cpus; n++) {
			const struct perfnet_event_cpu *row = &event->cpus[n];
			const struct perfnet_gap gap = {
				.index = cpu_to_le32(i),
				.cpu = cpu_to_le32(row->cpu),
				.error = cpu_to_le32(-row->gap),
			};

			if (row->gap || row->came_late)
				perfnet_put(&req->out, &gap, sizeof(gap));
		}
	}
	return 0;
}
