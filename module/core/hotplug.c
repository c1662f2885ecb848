// SPDX-License-Identifier: GPL-2.0
#include "core/event.h"
#include "core/hotplug.h"
#include "core/log.h"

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

static void perfnet_hotplug_open(struct perfnet_recording *rec, int cpu, unsigned int epoch)
{
	struct perfnet_request unanswered = { .rec = rec };
	struct perfnet_event *event;
	u32 i;

	perfnet_array_for_each(&rec->events, i, event) {
		int n = perfnet_hotplug_stale_row(event, cpu, epoch);
		int err = n < 0 ? 0 : perfnet_slots_open(event, n, &unanswered);

		if (err)
			perfnet_log("CPU %d came online, but event %u cannot be opened there ("
				    PERFNET_PE ")", cpu, i, perfnet_pe(err));
	}

	/* The last is enabled first: members before their leader, and tracking before sampling. */
	for (i = rec->events.len; i--;) {
		int n;

		event = rec->events.items[i];
		n = perfnet_hotplug_row(event, cpu);
		if (n >= 0 && event->enabled)
			perfnet_slots_ioctl(event, n, PERF_EVENT_IOC_ENABLE);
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
