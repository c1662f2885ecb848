// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>
#include <sys/prctl.h>

#include "mini/base/textfile.h"
#include "mini/perf/syscall.h"
#include "mini/record/timebase.h"

#define FRESH_MS	2000
#define TRIES		3

/* A time namespace shifts the clocks that we read, but not those that stamp the records. */
static u64 namespace_shift(clockid_t clock)
{
	char text[128] = "", *next;
	u64 seconds;

	if (clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_RAW && clock != CLOCK_BOOTTIME)
		return 0;

	file_text(text, sizeof(text), "/proc/self/timens_offsets");
	next = strstr(text, clock == CLOCK_BOOTTIME ? "boottime" : "monotonic");
	if (!next)
		return 0;
	next_word(&next);
	seconds = strtoll(next, &next, 10);
	return seconds * NS_PER_S + strtoull(next, NULL, 10);
}

void timebase_init(struct timebase *base, bool use_clockid, clockid_t clockid)
{
	base->perfs_own = !use_clockid;
	base->clock = use_clockid ? clockid : CLOCK_MONOTONIC_RAW;
	base->offset = -namespace_shift(base->clock);
}

/* Giving this thread its own name again makes a COMM record, which ends with perf's time. */
static void measure_offset(struct timebase *base, const struct perf_event_mmap_page *control)
{
	const u8 *data = (const u8 *)control + getpagesize();
	u64 best = PERFNET_NEVER;
	char name[16];

	prctl(PR_GET_NAME, name);
	for (int i = 0; i < TRIES; i++) {
		u64 before = perfnet_os_clock_ns(base->clock), took, head, time;

		prctl(PR_SET_NAME, name);
		took = perfnet_os_clock_ns(base->clock) - before;
		head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
		if (!head || took >= best)
			continue;

		memcpy(&time, data + (head - sizeof(time)) % getpagesize(), sizeof(time));
		base->offset = time - (before + took / 2);
		best = took;
	}
}

/* The event is not kept: any event on a task adds to the cost of every context switch. */
void timebase_sync(struct timebase *base)
{
	const struct perf_event_attr attr = {
		.comm = 1,
		.sample_id_all = 1,
		.sample_type = PERF_SAMPLE_TIME,
	};
	size_t size = 2 * PAGE_SIZE;
	struct file *event;
	void *ring;

	if (!base->perfs_own || perfnet_os_now_ms() < base->stale_at)
		return;

	event = perf_open_dummy(attr);
	if (IS_ERR(event))
		return;

	ring = mmap(NULL, size, PROT_READ, MAP_SHARED, event->fd, 0);
	if (ring != MAP_FAILED) {
		measure_offset(base, ring);
		munmap(ring, size);
		base->stale_at = perfnet_os_now_ms() + FRESH_MS;
	}
	perfnet_os_perf_close(event);
}
