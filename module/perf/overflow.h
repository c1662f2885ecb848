/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The module's overflow handler, which perf calls for each sample in any
 * context, NMI included. It runs the stages that are in force for the event: the
 * task filter, then the writer. An event that needs no stage keeps perf's handler.
 */
#ifndef PERFNET_PERF_OVERFLOW_H
#define PERFNET_PERF_OVERFLOW_H

#include <linux/fs.h>
#include <linux/sched.h>

struct perfnet_task_filter {
	unsigned long *pids;	/* a bit for each task that is sampled */
	bool by_thread;		/* the bits stand for threads, not for processes */
};

static inline pid_t perfnet_task_filter_pid(const struct perfnet_task_filter *filter,
					    const struct task_struct *task)
{
	return filter->by_thread ? task->pid : task->tgid;
}

/*
 * With no @filter, all tasks but the calling thread are sampled. The event must
 * not be inherited, since a child's copy could outlive the module.
 */
int perfnet_overflow_install(struct file *event, const struct perfnet_task_filter *filter);

/* Gives the event perf's handler back. The filter is in use for one more RCU grace period. */
void perfnet_overflow_remove(struct file *event);

#endif
