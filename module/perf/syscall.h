/* SPDX-License-Identifier: GPL-2.0 */
/* perf_event_open(2) and its ioctls, from a kernel thread. The core declares them. */
#ifndef PERFNET_PERF_SYSCALL_H
#define PERFNET_PERF_SYSCALL_H

struct file;

/* Finds the system call's handler. Logs why it fails. */
int perfnet_syscall_init(void);

/* The bare call, with the system call's arguments. The caller is in the loader's address space. */
struct file *perfnet_syscall_open(const unsigned long args[5]);

#endif
