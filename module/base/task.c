// SPDX-License-Identifier: GPL-2.0
#include <linux/fs_struct.h>
#include <linux/mm.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "base/alarm.h"
#include "base/task.h"
#include "compat/compat.h"
#include "core/os.h"

struct task_struct *perfnet_find_task(u32 pid)
{
	struct task_struct *task = NULL;

	rcu_read_lock();
	if (pid < PID_MAX_LIMIT)
		task = get_pid_task(find_pid_ns(pid, &init_pid_ns), PIDTYPE_PID);
	rcu_read_unlock();
	return task;
}

struct mm_struct *perfnet_process_mm(struct task_struct *task)
{
	struct mm_struct *mm = get_task_mm(task);
	struct task_struct *thread;

	if (mm || task->flags & PF_KTHREAD)
		return mm;

	rcu_read_lock();
	for_each_thread(task, thread) {
		mm = get_task_mm(thread);
		if (mm)
			break;
	}
	rcu_read_unlock();
	return mm;
}

void perfnet_put_mm(struct mm_struct *mm)
{
	perfnet_mmput_async(mm, perfnet_wq);
}

bool perfnet_process_root(struct task_struct *task, struct path *root)
{
	struct task_struct *thread;
	bool found = false;

	rcu_read_lock();
	for_each_thread(task, thread) {
		task_lock(thread);
		found = thread->fs;
		if (found)
			get_fs_root(thread->fs, root);
		task_unlock(thread);
		if (found)
			break;
	}
	rcu_read_unlock();
	return found;
}

const char *perfnet_vma_name(struct vm_area_struct *vma)
{
	const struct mm_struct *mm = vma->vm_mm;
	const char *name = vma->vm_ops && vma->vm_ops->name ? vma->vm_ops->name(vma) : NULL;

	if (name)
		return name;
	/* Older RISC-V kernels tell that only to their own code. */
	if (vma->vm_start && vma->vm_start == perfnet_vdso_address(mm) && vma->vm_ops)
		return "[vdso]";
	if (vma->vm_start < mm->brk && vma->vm_end > mm->start_brk)
		return "[heap]";
	if (vma->vm_start <= mm->start_stack && vma->vm_end >= mm->start_stack)
		return "[stack]";
	return "//anon";
}

u32 perfnet_task_uid(u32 tid)
{
	struct task_struct *task = perfnet_find_task(tid);
	u32 uid = PERFNET_NO_UID;

	if (task) {
		uid = from_kuid(&init_user_ns, task_cred_xxx(task, euid));
		put_task_struct(task);
	}
	return uid;
}
