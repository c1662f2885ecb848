// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <linux/kthread.h>
#include <linux/mman.h>
#include <linux/sched/mm.h>
#include <linux/workqueue.h>

#include "base/alarm.h"
#include "base/loader.h"
#include "compat/compat.h"
#include "core/account.h"

static DEFINE_MUTEX(lock);	/* covers the scratch area, and our mappings */
static struct mm_struct *mm;
static unsigned long scratch;
static u64 charged;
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

/* perf gives our rings these flags, and we give them to the scratch area. */
#define OURS		(VM_DONTCOPY | VM_DONTEXPAND)

/* The vDSO stays too, since it serves as the native one. */
static bool perfnet_loader_needs(struct vm_area_struct *vma)
{
	return (vma->vm_flags & OURS) == OURS || (!vma->vm_file && !vma_is_anonymous(vma));
}

/* Finds the first mapping from *@end on that is the loader's own. */
static bool perfnet_loader_find_leftover(unsigned long *start, unsigned long *end)
{
	VMA_ITERATOR(vmi, mm, *end);
	struct vm_area_struct *vma;

	mmap_read_lock(mm);
	for_each_vma(vmi, vma) {
		if (!perfnet_loader_needs(vma)) {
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

/*
 * Once the loader is gone, its heap must not stay, nor its files keep their mounts
 * busy. Nothing tells when an address space has lost its last task, so this polls.
 */
static void perfnet_loader_release(struct work_struct *work)
{
	unsigned long start, end = 0, left;

	if (atomic_read(&mm->mm_users) > 1) {
		retry_delay = min_t(unsigned long, retry_delay + retry_delay / 2 + 1, HZ);
		queue_delayed_work(perfnet_wq, to_delayed_work(work), retry_delay);
		return;
	}

	perfnet_loader_enter();
	while (perfnet_loader_find_leftover(&start, &end))
		vm_munmap(start, end - start);
	perfnet_loader_drop_exe();
	perfnet_loader_leave();

	/* A sealed mapping cannot be removed. The count of resident pages includes our rings. */
	left = min(mm->data_vm + mm->stack_vm, get_mm_rss(mm)) * PAGE_SIZE + mm_pgtables_bytes(mm);
	perfnet_account_settle(PERFNET_COST_LOADER, &charged, PERFNET_SCRATCH_SIZE + left);
}

static DECLARE_DELAYED_WORK(release_work, perfnet_loader_release);

static void perfnet_loader_unmap_scratch(struct work_struct *work)
{
	perfnet_loader_enter();
	vm_munmap(scratch, PERFNET_SCRATCH_SIZE);
	perfnet_loader_leave();
}

static DECLARE_WORK(unmap_work, perfnet_loader_unmap_scratch);

/*
 * The area is shared memory, since private memory gives only faults once the OOM
 * killer has taken the loader. The loader's children must not get to write to it.
 */
static int perfnet_loader_map_scratch(void)
{
	struct vm_area_struct *vma;

	scratch = vm_mmap(NULL, 0, PERFNET_SCRATCH_SIZE, PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, 0);
	if (IS_ERR_VALUE(scratch))
		return scratch;

	mmap_write_lock(mm);
	vma = vma_lookup(mm, scratch);
	if (vma)
		vm_flags_set(vma, OURS);
	mmap_write_unlock(mm);
	return vma ? 0 : -EFAULT;
}

int perfnet_loader_init(void)
{
	int err;

	mm = get_task_mm(current);
	if (!mm)
		return -EINVAL;

	err = perfnet_loader_map_scratch();
	if (err) {
		mmput(mm);
		return err;
	}
	perfnet_account_settle(PERFNET_COST_LOADER, &charged, PERFNET_SCRATCH_SIZE);
	queue_delayed_work(perfnet_wq, &release_work, retry_delay);
	return 0;
}

void perfnet_loader_exit(void)
{
	cancel_delayed_work_sync(&release_work);

	/* Only a kernel thread can enter. */
	queue_work(perfnet_wq, &unmap_work);
	flush_work(&unmap_work);
	mmput(mm);
}
