/* SPDX-License-Identifier: GPL-2.0 */
/* Looking at other tasks, in whatever state they are. */
#ifndef PERFNET_BASE_TASK_H
#define PERFNET_BASE_TASK_H

#include <linux/mm_types.h>
#include <linux/path.h>
#include <linux/sched.h>

/* Returns the task with a reference, or NULL. Pids are those of the first pid namespace. */
struct task_struct *perfnet_find_task(u32 pid);

/* These look at all threads, since a leader that has exited has no mm and no root. */
struct mm_struct *perfnet_process_mm(struct task_struct *task);
bool perfnet_process_root(struct task_struct *task, struct path *root);

/* The last user of an address space tears it down, which can wait for any file system. */
void perfnet_put_mm(struct mm_struct *mm);

/* What perf calls a mapping that has no file. Needs the mmap lock. */
const char *perfnet_vma_name(struct vm_area_struct *vma);

/* The effective one, or PERFNET_NO_UID if there is no such task. */
u32 perfnet_task_uid(u32 tid);

#endif
