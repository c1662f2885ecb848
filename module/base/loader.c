// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <linux/kthread.h>
#include <linux/mman.h>
#include <linux/sched/mm.h>
#include <linux/workqueue.h>

#include "base/loader.h"
#include "compat/compat.h"

static DEFINE_MUTEX(lock);	/* covers the scratch area, and our mappings */
static struct mm_struct *mm;
static unsigned long scratch;
static unsigned long retry_delay = HZ / 50 ?: 1;

void __user *perfnet_loader_enter(void)
{
	mutex_lock(&lock);
	kthread_use_mm(mm);
	return (void __user *)scratch;
}

void perfnet_loader_leave(void)
{
	kthread_unuse_mm(mm);
	mutex_unlock(&lock);
}

/* Our rings are file mappings too, and are told apart by perf's flags. */
static bool perfnet_loader_find_file(unsigned long *start, unsigned long *end)
{
	VMA_ITERATOR(vmi, mm, *end);
	const unsigned long ring = VM_DONTCOPY | VM_DONTEXPAND;
	struct vm_area_struct *vma;

	mmap_read_lock(mm);
	for_each_vma(vmi, vma) {
		if (vma->vm_file && (vma->vm_flags & ring) != ring) {
			*start = vma->vm_start;
			*end = vma->vm_end;
			break;
		}
	}
	mmap_read_unlock(mm);
	return vma;
}

static void perfnet_loader_drop_exe(void)
{
	struct file *exe;

	mmap_write_lock(mm);
	exe = rcu_replace_pointer(mm->exe_file, NULL, true);
	mmap_write_unlock(mm);
	if (exe) {
		exe_file_allow_write_access(exe);
		fput(exe);
	}
}

/* Once the loader is gone, its files must not keep their mounts busy. */
static void perfnet_loader_release_files(struct work_struct *work)
{
	unsigned long start, end = 0;

	if (atomic_read(&mm->mm_users) > 1) {
		retry_delay = min(retry_delay + retry_delay / 2 + 1, 600UL * HZ);
		queue_delayed_work(system_long_wq, to_delayed_work(work), retry_delay);
		return;
	}

	perfnet_loader_enter();
	while (perfnet_loader_find_file(&start, &end))
		vm_munmap(start, end - start);
	perfnet_loader_drop_exe();
	perfnet_loader_leave();
}

static DECLARE_DELAYED_WORK(release_work, perfnet_loader_release_files);

static void perfnet_loader_unmap_scratch(struct work_struct *work)
{
	perfnet_loader_enter();
	vm_munmap(scratch, PERFNET_SCRATCH_SIZE);
	perfnet_loader_leave();
}

static DECLARE_WORK(unmap_work, perfnet_loader_unmap_scratch);

int perfnet_loader_init(void)
{
	mm = get_task_mm(current);
	if (!mm)
		return -EINVAL;

	scratch = vm_mmap(NULL, 0, PERFNET_SCRATCH_SIZE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, 0);
	if (IS_ERR_VALUE(scratch)) {
		mmput(mm);
		return scratch;
	}
	queue_delayed_work(system_long_wq, &release_work, retry_delay);
	return 0;
}

void perfnet_loader_exit(void)
{
	cancel_delayed_work_sync(&release_work);

	/* Only a kernel thread can enter. */
	queue_work(system_long_wq, &unmap_work);
	flush_work(&unmap_work);
	mmput(mm);
}
