// SPDX-License-Identifier: GPL-2.0
#include <linux/cpuhotplug.h>
#include <linux/sched/clock.h>

#include "core/event.h"
#include "record/command.h"
#include "record/copies.h"
#include "record/follow.h"
#include "record/marker.h"
#include "record/modules.h"
#include "record/recording.h"
#include "record/walk_maps.h"
#include "unwind/unwinder.h"

static DEFINE_MUTEX(recordings_lock);	/* covers the list; no other mutex is taken under it */
static LIST_HEAD(recordings);
static DEFINE_PER_CPU(unsigned int, epochs);
static int hotplug_state;

void perfnet_recordings_wake(enum perfnet_wakeup wakeup)
{
	struct perfnet_os_recording *os;

	mutex_lock(&recordings_lock);
	list_for_each_entry(os, &recordings, node)
		perfnet_os_wake(os->waker, wakeup);
	mutex_unlock(&recordings_lock);
}

enum perfnet_cpu_state perfnet_os_cpu_state(const struct perfnet_recording *rec, u32 cpu)
{
	if (cpu_online(cpu))
		return PERFNET_CPU_ONLINE;
	if (cpu_present(cpu))
		return PERFNET_CPU_PRESENT;
	return cpu_possible(cpu) ? PERFNET_CPU_POSSIBLE : PERFNET_CPU_IMPOSSIBLE;
}

unsigned int perfnet_os_cpu_epoch(const struct perfnet_recording *rec, u32 cpu)
{
	return cpu_possible(cpu) ? READ_ONCE(per_cpu(epochs, cpu)) : 0;
}

/* Opening an event takes the hotplug lock, so that is left to the sessions. */
static int perfnet_cpu_online(unsigned int cpu)
{
	WRITE_ONCE(per_cpu(epochs, cpu), per_cpu(epochs, cpu) + 1);
	perfnet_recordings_wake(PERFNET_WAKEUP_HOTPLUG);
	return 0;
}

int perfnet_recordings_init(void)
{
	hotplug_state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "perfnet:online",
						  perfnet_cpu_online, NULL);
	return min(hotplug_state, 0);
}

void perfnet_recordings_exit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
}

int perfnet_os_recording_init(struct perfnet_recording *rec)
{
	struct perfnet_os_recording *os = kzalloc(sizeof(*os), GFP_KERNEL);

	if (!os)
		return -ENOMEM;

	rec->os = os;
	rec->nr_cpus = min_t(u32, nr_cpu_ids, PERFNET_MAX_CPUS);
	os->waker = rec->waker;
	perfnet_modules_get();

	mutex_lock(&recordings_lock);
	list_add(&os->node, &recordings);
	mutex_unlock(&recordings_lock);
	return 0;
}

void perfnet_os_recording_exit(struct perfnet_recording *rec)
{
	struct perfnet_os_recording *os = rec->os;

	mutex_lock(&recordings_lock);
	list_del(&os->node);
	mutex_unlock(&recordings_lock);

	perfnet_command_free(os->command);
	perfnet_copies_free(os->copies);
	perfnet_follow_free(os->follow);
	perfnet_walk_files_free(&os->walk_files);
	perfnet_unwinder_free(os->unwinder);
	perfnet_modules_put();
	kfree(os);
}

bool perfnet_os_recording_poll(struct perfnet_recording *rec, bool hotplug)
{
	perfnet_copies_poll(rec->os->copies);
	return hotplug;
}

void perfnet_os_recording_state(struct perfnet_recording *rec, struct perfnet_state *state)
{
	if (perfnet_follow_gone(rec->os->follow))
		state->flags |= cpu_to_le32(PERFNET_STATE_GONE);
	if (perfnet_copies_left_out_a_task(rec->os->copies))
		state->flags |= cpu_to_le32(PERFNET_STATE_UNINHERITED);
	if (rec->os->unwinder && READ_ONCE(rec->os->unwinder->codes.nr_asked))
		state->flags |= cpu_to_le32(PERFNET_STATE_TABLES);
	state->modules = cpu_to_le64(perfnet_modules_epoch());
	perfnet_command_state(rec->os->command, state);
}

u64 perfnet_os_recording_time(struct perfnet_recording *rec, bool for_round)
{
	return rec->use_clockid ? perfnet_os_clock_ns(rec->clockid) : local_clock();
}

static struct perfnet_unwinder_cpu *perfnet_recording_unwinder(int cpu, struct perfnet_request *req)
{
	struct perfnet_os_recording *os = req->rec->os;
	struct perfnet_unwinder *unwinder = os->unwinder ?: perfnet_unwinder_new(req);

	if (IS_ERR(unwinder))
		return ERR_CAST(unwinder);
	os->unwinder = unwinder;
	return perfnet_unwinder_cpu(unwinder, cpu, req);
}

static int perfnet_make_stages(const struct perfnet_event *event, struct perfnet_event_cpu *row,
			       struct file *file, struct perfnet_ring *ring,
			       struct perfnet_request *req)
{
	const struct perfnet_task_filter *filter = NULL;
	struct perfnet_unwinder_cpu *unwinder = NULL;

	if (event->flags & PERFNET_OPEN_FOLLOW)
		filter = perfnet_follow_filter(req->rec->os->follow);
	if (event->flags & PERFNET_OPEN_UNWIND)
		unwinder = perfnet_recording_unwinder(row->cpu, req);
	if (IS_ERR(unwinder))
		return PTR_ERR(unwinder);

	row->stages = perfnet_stages_new(event, file, filter, ring, unwinder);
	return row->stages ? 0 : -ENOMEM;
}

int perfnet_hook_event(const struct perfnet_event *event, struct perfnet_event_cpu *row,
		       struct file *file, struct perfnet_ring *ring, struct perfnet_request *req)
{
	bool has_stages = event->flags & PERFNET_OPEN_HOOKED & ~PERFNET_OPEN_MARKER;
	int err = has_stages && !row->stages ? perfnet_make_stages(event, row, file, ring, req) : 0;

	if (!err && event->flags & PERFNET_OPEN_MARKER)
		err = perfnet_marker_add_sink(file, row->cpu);
	if (!err && has_stages)
		perfnet_overflow_install(file, row->stages);
	return err;
}

/* Another process can hold the event's file for a moment, so it must not lead into the module. */
void perfnet_unhook_event(u32 flags, int cpu, struct file *file)
{
	if (flags & PERFNET_OPEN_MARKER)
		perfnet_marker_remove_sink(file, cpu);
	perfnet_overflow_remove(file);
}
