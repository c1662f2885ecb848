/* SPDX-License-Identifier: GPL-2.0 */
/* perf_event_open(2) and its ioctls, from a kernel thread. The core declares them. */
#ifndef PERFNET_PERF_SYSCALL_H
#define PERFNET_PERF_SYSCALL_H

/* Finds the system call's handler. Logs why it fails. */
int perfnet_syscall_init(void);

#endif
