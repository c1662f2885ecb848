/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The clock that stamps a recording's records. No system call reads perf's
 * own, so that one is followed as an offset from CLOCK_MONOTONIC_RAW.
 */
#ifndef PERFNET_MINI_RECORD_TIMEBASE_H
#define PERFNET_MINI_RECORD_TIMEBASE_H

#include "mini/base.h"

struct timebase {
	clockid_t clock;
	bool perfs_own;
	u64 offset;
	u64 stale_at;
};

int timebase_init(struct timebase *base, const struct perfnet_begin *begin,
		  struct perfnet_request *req);

/* The two clocks drift apart, so call this before a time that is sorted among records. */
void timebase_sync(struct timebase *base);

/* The reply to CLOCK. */
void timebase_put_clocks(struct timebase *base, struct perfnet_buffer *out);

static inline u64 timebase_now(const struct timebase *base)
{
	return clock_ns(base->clock) + base->offset;
}

#endif
