// SPDX-License-Identifier: GPL-2.0
#include "core/log.h"
#include "mini/base/waker.h"
#include "mini/record/recording.h"

static void recording_read_cpus(struct perfnet_os_recording *os)
{
	cpus_read(&os->present, "present");
	cpus_read(&os->online, "online");
}

int perfnet_os_recording_init(struct perfnet_recording *rec)
{
	struct perfnet_os_recording *os;
	struct cpus possible;

	rec->nr_cpus = cpus_read(&possible, "possible");
	os = calloc(1, sizeof(*os) + rec->nr_cpus * sizeof(*os->epochs));
	if (!os)
		return -ENOMEM;

	rec->os = os;
	os->possible = possible;
	timebase_init(&os->timebase, rec->use_clockid, rec->clockid);
	if (rec->stream.pages[0])
		timebase_sync(&os->timebase);

	/* The socket comes before the first look at CPUs and modules, so that no change is missed. */
	os->uevents = uevents_open();
	if (os->uevents < 0 ||
	    waker_watch(rec->waker, PERFNET_WAKEUP_HOTPLUG, os->uevents, EPOLLIN))
		perfnet_log("without uevents, CPUs and modules that come later are left out");
	recording_read_cpus(os);
	modules_init(&os->modules, &os->timebase);
	os->walk.began = perfnet_os_clock_ns(CLOCK_BOOTTIME);
	return 0;
}

void perfnet_os_recording_exit(struct perfnet_recording *rec)
{
	struct perfnet_os_recording *os = rec->os;

	walk_cache_free(&os->walk);
	modules_free(&os->modules);
	perfnet_buffer_free(&os->follow.tasks);
	drop_fd(&os->uevents);
	free(os);
}

/* The HOTPLUG bit stands for any uevent, those of modules too. */
bool perfnet_os_recording_poll(struct perfnet_recording *rec, bool hotplug)
{
	struct perfnet_os_recording *os = rec->os;
	struct changes changes = {};

	if (hotplug)
		uevents_read(os->uevents, &changes);
	suspends_check(&os->suspends, &changes);
	if (changes.modules)
		modules_scan(&os->modules);
	if (!changes.cpus)
		return false;

	recording_read_cpus(os);
	for (u32 cpu = 0; cpu < rec->nr_cpus; cpu++)
		os->epochs[cpu] += cpus_has(&changes.came_up, cpu);
	return true;
}

void perfnet_os_recording_state(struct perfnet_recording *rec, struct perfnet_state *state)
{
	if (rec->follows && follow_gone(&rec->os->follow))
		state->flags |= htole32(PERFNET_STATE_GONE);
	state->modules = htole64(rec->os->modules.epoch);
}

u64 perfnet_os_recording_time(struct perfnet_recording *rec, bool for_round)
{
	struct perfnet_os_recording *os = rec->os;
	u64 time;

	if (!for_round)
		timebase_sync(&os->timebase);
	time = timebase_now(&os->timebase);

	/* A pass lets a reader go on to @time, and it would warn of a map that is dated earlier. */
	if (for_round)
		os->modules.unchanged_until = MAX(os->modules.unchanged_until, time);
	return time;
}

enum perfnet_cpu_state perfnet_os_cpu_state(const struct perfnet_recording *rec, u32 cpu)
{
	if (cpus_has(&rec->os->online, cpu))
		return PERFNET_CPU_ONLINE;
	if (cpus_has(&rec->os->present, cpu))
		return PERFNET_CPU_PRESENT;
	return cpus_has(&rec->os->possible, cpu) ? PERFNET_CPU_POSSIBLE : PERFNET_CPU_IMPOSSIBLE;
}

unsigned int perfnet_os_cpu_epoch(const struct perfnet_recording *rec, u32 cpu)
{
	return rec->os->epochs[cpu];
}
