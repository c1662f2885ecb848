/* SPDX-License-Identifier: GPL-2.0 */
/* The system calls that the C library does not wrap. */
#ifndef PERFNET_MINI_RECORD_PERF_H
#define PERFNET_MINI_RECORD_PERF_H

#include <linux/membarrier.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "mini/base.h"

/* @cgroup and @leader are descriptors, or -1. Returns a descriptor. */
static inline int perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader,
			    int cgroup)
{
	struct perf_event_attr copy = *attr;	/* the kernel may write to it */

	return or_errno(syscall(SYS_perf_event_open, &copy, cgroup < 0 ? tid : cgroup, cpu, leader,
				PERF_FLAG_FD_CLOEXEC | (cgroup < 0 ? 0 : PERF_FLAG_PID_CGROUP)));
}

/* An event that counts nothing, and needs no privilege for a task of our own. */
static inline struct perf_event_attr perf_dummy(void)
{
	return (struct perf_event_attr) {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(struct perf_event_attr),
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
}

/* Waits until no record is half written: perf writes each in an RCU read-side section. */
static inline void perf_settle(void)
{
	if (syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0))
		usleep(20000);
}

#endif
