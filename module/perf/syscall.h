/* SPDX-License-Identifier: GPL-2.0 */
/* perf_event_open(2) and its ioctls, from a kernel thread. */
#ifndef PERFNET_PERF_SYSCALL_H
#define PERFNET_PERF_SYSCALL_H

#include <linux/fs.h>
#include <linux/perf_event.h>

int perfnet_syscall_init(void);

/* @leader and @cgroup may be NULL; with @cgroup, @pid is unused. */
struct file *perfnet_perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu,
			       struct file *leader, struct file *cgroup);
int perfnet_perf_set_output(struct file *event, struct file *ring);
int perfnet_perf_set_filter(struct file *event, const char *filter);
int perfnet_perf_ioctl(struct file *event, unsigned int command, unsigned long arg);
void perfnet_perf_close(struct file *event);

#endif
