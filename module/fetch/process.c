// SPDX-License-Identifier: GPL-2.0
/* What the core asks about a process: who it is, what it has mapped, and its vDSO. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/nsproxy.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/time_namespace.h>
#include <linux/uaccess.h>

#include "base/loader.h"
#include "base/task.h"
#include "compat/compat.h"
#include "core/os.h"

#define LARGEST_VDSO	(256 << 10)

static s64 perfnet_task_clock_offset(struct task_struct *task)
{
	s64 offset = 0;

#ifdef CONFIG_TIME_NS
	task_lock(task);
	if (task->nsproxy)
		offset = timespec64_to_ns(&task->nsproxy->time_ns->offsets.monotonic);
	task_unlock(task);
#endif
	return offset;
}

int perfnet_os_process(struct perfnet_process *process)
{
	struct task_struct *task = perfnet_find_task(process->pid);
	bool alive;

	if (!task)
		return -ESRCH;

	rcu_read_lock();
	process->uid = __kuid_val(__task_cred(task)->fsuid);
	alive = pid_alive(task);
	if (alive)
		process->inner_pid = task_tgid_nr_ns(task, task_active_pid_ns(task));
	rcu_read_unlock();

	process->started = task->start_boottime;
	process->clock_offset = perfnet_task_clock_offset(task);
	put_task_struct(task);
	return alive ? 0 : -ESRCH;
}

static struct mm_struct *perfnet_lock_mm(u32 pid)
{
	struct task_struct *task = perfnet_find_task(pid);
	struct mm_struct *mm = task ? perfnet_process_mm(task) : NULL;

	if (task)
		put_task_struct(task);
	if (!mm)
		return ERR_PTR(-ESRCH);
	if (mmap_read_lock_killable(mm)) {
		perfnet_put_mm(mm);
		return ERR_PTR(-EINTR);
	}
	return mm;
}

static void perfnet_unlock_mm(struct mm_struct *mm)
{
	mmap_read_unlock(mm);
	perfnet_put_mm(mm);
}

struct file *perfnet_os_open_mapped(u32 pid, u64 address)
{
	struct mm_struct *mm = perfnet_lock_mm(pid);
	struct file *file = ERR_PTR(-ESTALE);
	struct vm_area_struct *vma;

	if (IS_ERR(mm))
		return ERR_CAST(mm);
	vma = address <= ULONG_MAX ? vma_lookup(mm, address) : NULL;
	if (vma && vma->vm_file && vma->vm_flags & VM_EXEC)
		file = get_file(vma->vm_file);
	perfnet_unlock_mm(mm);
	return file;
}

static size_t perfnet_vdso_locate(struct mm_struct *mm, unsigned long *start)
{
	struct vm_area_struct *vma = vma_lookup(mm, perfnet_vdso_address(mm));

	if (!vma || vma->vm_file || strcmp(perfnet_vma_name(vma), "[vdso]"))
		return 0;
	*start = vma->vm_start;
	return min_t(size_t, vma->vm_end - vma->vm_start, LARGEST_VDSO);
}

static int perfnet_vdso_copy_native(struct perfnet_buffer *image)
{
	unsigned long start;
	size_t len;

	perfnet_loader_enter();
	mmap_read_lock(current->mm);
	len = perfnet_vdso_locate(current->mm, &start);
	mmap_read_unlock(current->mm);
	if (len && perfnet_reserve(image, len) &&
	    !copy_from_user(image->data, (void __user *)start, len))
		image->len = len;
	perfnet_loader_leave();
	return image->error;
}

static int perfnet_vdso_copy(u32 pid, struct perfnet_buffer *image)
{
	struct mm_struct *mm = perfnet_lock_mm(pid);
	struct task_struct *task;
	unsigned long start;
	size_t len;

	if (IS_ERR(mm))
		return PTR_ERR(mm);
	len = perfnet_vdso_locate(mm, &start);
	perfnet_unlock_mm(mm);

	task = perfnet_find_task(pid);
	if (!task)
		return -ESRCH;
	if (len && perfnet_reserve(image, len) &&
	    access_process_vm(task, start, image->data, len, 0) == len)
		image->len = len;
	put_task_struct(task);
	return image->error;
}

int perfnet_os_vdso(u32 pid, struct perfnet_buffer *image)
{
	return pid ? perfnet_vdso_copy(pid, image) : perfnet_vdso_copy_native(image);
}
