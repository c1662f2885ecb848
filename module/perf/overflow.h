/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The module's overflow handler, which perf calls for each sample in any
 * context, NMI included. It runs the stages that are in force for the event: the
 * task filter, then the writer, which may unwind. An event that needs no stage keeps
 * perf's handler.
 */
#ifndef PERFNET_PERF_OVERFLOW_H
#define PERFNET_PERF_OVERFLOW_H

#include <linux/fs.h>
#include <linux/sched.h>

#include "core/event.h"

struct perfnet_unwinder_cpu;

/* It goes by ->pids if there are any, else by ->names if there are any, else by ->uid. */
struct perfnet_task_filter {
	unsigned long *pids;	/* a bit for each task that is sampled */
	bool by_thread;		/* the bits stand for threads, not for processes */
	u32 nr_names;
	char names[PERFNET_MAX_NAMES][PERFNET_NAME_SIZE];
	kuid_t uid;
};

static inline pid_t perfnet_task_filter_pid(const struct perfnet_task_filter *filter,
					    const struct task_struct *task)
{
	return filter->by_thread ? task->pid : task->tgid;
}

/*
 * Makes the stages that all of @owner's slots on one CPU share, of which @file is one.
 * @filter is for PERFNET_OPEN_FOLLOW, @ring for _COMPACT, and @unwinder for _UNWIND.
 * perfnet_free() frees them.
 */
struct perfnet_stages *perfnet_stages_new(const struct perfnet_event *owner, struct file *file,
					  const struct perfnet_task_filter *filter,
					  struct perfnet_ring *ring,
					  struct perfnet_unwinder_cpu *unwinder);
/* The samples for which the module's writer has had no room. */
u64 perfnet_stages_lost(const struct perfnet_stages *stages);

void perfnet_overflow_install(struct file *file, struct perfnet_stages *stages);

/* Gives perf's handler back, to inherited copies too. The stages are in use for a grace period. */
void perfnet_overflow_remove(struct file *file);

/* A tag is only ever compared. Any event may be tested for one, under RCU. */
void perfnet_overflow_tag(struct file *file, void *tag);
bool perfnet_overflow_has_tag(const struct perf_event *event, const void *tag);

#endif
