/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The clock that stamps a recording's records. No system call reads perf's
 * own, so that one is followed as an offset from CLOCK_MONOTONIC_RAW.
 */
#ifndef PERFNET_MINI_RECORD_TIMEBASE_H
#define PERFNET_MINI_RECORD_TIMEBASE_H

#include "mini/base/base.h"

struct timebase {
	clockid_t clock;
	bool perfs_own;
	u64 offset;
	u64 stale_at;
};

void timebase_init(struct timebase *base, bool use_clockid, clockid_t clockid);

/* The two clocks drift apart, so call this before a time that is sorted among records. */
void timebase_sync(struct timebase *base);

static inline u64 timebase_now(const struct timebase *base)
{
	return perfnet_os_clock_ns(base->clock) + base->offset;
}

#endif
