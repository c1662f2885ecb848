/* SPDX-License-Identifier: GPL-2.0 */
/* What all of the mini recorder uses. As in the module, errors are negative errno values. */
#ifndef PERFNET_MINI_BASE_BASE_H
#define PERFNET_MINI_BASE_BASE_H

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <time.h>

#include "core/os.h"

#define NS_PER_MS	1000000ULL
#define NS_PER_S	1000000000ULL

static inline u64 timespec_ns(struct timespec time)
{
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static inline int poll_timeout(u64 deadline)
{
	u64 now = perfnet_os_now_ms();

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

#endif
