// SPDX-License-Identifier: GPL-2.0
#include <sys/prctl.h>

#include "mini/record/perf.h"
#include "mini/record/timebase.h"
#include "lib/timeout.h"

#define FRESH_MS	2000
#define TRIES		3

int timebase_init(struct timebase *base, const struct perfnet_begin *begin,
		  struct perfnet_request *req)
{
	base->perfs_own = !(le32toh(begin->flags) & PERFNET_BEGIN_CLOCKID);
	base->clock = base->perfs_own ? CLOCK_MONOTONIC_RAW : (clockid_t)le32toh(begin->clockid);

	switch (base->clock) {
	case CLOCK_REALTIME:
	case CLOCK_MONOTONIC:
	case CLOCK_MONOTONIC_RAW:
	case CLOCK_BOOTTIME:
	case CLOCK_TAI:
		return 0;
	default:
		return perfnet_refuse(req, -EINVAL, "perf cannot use clock %u", base->clock);
	}
}

/* Giving this thread its own name again makes a COMM record, which ends with perf's time. */
static void measure(struct timebase *base, const struct perf_event_mmap_page *control)
{
	const u8 *data = (const u8 *)control + getpagesize();
	u64 best = NEVER;
	char name[16];

	prctl(PR_GET_NAME, name);
	for (int i = 0; i < TRIES; i++) {
		u64 before = clock_ns(base->clock), took, head, time;

		prctl(PR_SET_NAME, name);
		took = clock_ns(base->clock) - before;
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
	struct perf_event_attr attr = perf_dummy();
	size_t size = 2 * getpagesize();
	scoped_fd fd = -1;
	void *ring;

	if (!base->perfs_own || now_ms() < base->stale_at)
		return;

	attr.comm = 1;
	attr.sample_id_all = 1;
	attr.sample_type = PERF_SAMPLE_TIME;
	fd = perf_open(&attr, 0, -1, -1, -1);
	ring = mmap(NULL, size, PROT_READ, MAP_SHARED, MAX(fd, -1), 0);
	if (ring == MAP_FAILED)
		return;

	measure(base, ring);
	munmap(ring, size);
	base->stale_at = now_ms() + FRESH_MS;
}

void timebase_put_clocks(struct timebase *base, struct perfnet_buffer *out)
{
	u64 time, wall, before, after;
	int tries = PERFNET_CLOCK_TRIES;

	timebase_sync(base);
	do {
		before = clock_ns(CLOCK_MONOTONIC);
		time = timebase_now(base);
		wall = clock_ns(CLOCK_REALTIME);
		after = clock_ns(CLOCK_MONOTONIC);
	} while (after - before > PERFNET_CLOCK_GAP_NS && --tries);

	perfnet_put_le64(out, time);
	perfnet_put_le64(out, wall);
	perfnet_put_le64(out, before + (after - before) / 2);
}
