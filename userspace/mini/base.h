/* SPDX-License-Identifier: GPL-2.0 */
/* What all of the mini recorder uses. As in the module, errors are negative errno values. */
#ifndef PERFNET_MINI_BASE_H
#define PERFNET_MINI_BASE_H

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "lib/payload.h"

#define NS_PER_MS	1000000ULL
#define NS_PER_S	1000000000ULL
#define NEVER		UINT64_MAX

static inline u64 ns_of(struct timespec time)
{
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static inline u64 clock_ns(clockid_t clock)
{
	struct timespec now = {};

	clock_gettime(clock, &now);
	return ns_of(now);
}

/* All deadlines are on this clock. */
static inline u64 now_ms(void)
{
	return clock_ns(CLOCK_MONOTONIC) / NS_PER_MS;
}

/* For poll(). */
static inline int timeout_for(u64 deadline)
{
	u64 now = now_ms();

	return deadline > now ? MIN(deadline - now, INT_MAX) : 0;
}

static inline long or_errno(long result)
{
	return result < 0 ? -errno : result;
}

static inline void drop_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

#define scoped_fd	__attribute((cleanup(drop_fd))) int

/* Long work calls this now and then, so that the rings do not wait. An error ends the work. */
struct keep_up {
	int (*call)(void *data);
	void *data;
};

#endif
