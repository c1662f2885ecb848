// SPDX-License-Identifier: GPL-2.0
/*
 * Reads a blocked task without stopping it. If it runs meanwhile, the result is a mix of two
 * moments. The host sees that from the task's switch records, and drops it.
 */
#include <linux/delay.h>
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>

#include "base/task.h"
#include "compat/compat.h"
#include "compat/user_stack.h"
#include "core/os.h"
#include "fetch/meta.h"
#include "record/blocked.h"

#define LOCK_TRIES	4
#define LOCK_WAIT_US	500

/* A task keeps its kernel stack until after exit_mm(), which waits for this lock. */
static bool perfnet_blocked_read_regs(struct task_struct *task,
				      struct perfnet_blocked_task *blocked)
{
	int abi = -1;

	task_lock(task);
	if (task->mm && !(task->flags & PERFNET_PF_NO_USER)) {
		struct pt_regs *user = task_pt_regs(task);

		abi = perfnet_read_user_regs(user, blocked->regs);
		if (abi >= 0)
			blocked->dump = (struct perfnet_dump) {
				instruction_pointer(user), user_stack_pointer(user),
				perfnet_user_regs(abi), abi,
			};
	}
	task_unlock(task);
	return abi >= 0;
}

/* Whoever holds it may be stuck, and each of the process's threads would wait in turn. */
static bool perfnet_blocked_lock_mm(struct mm_struct *mm)
{
	int tries = LOCK_TRIES;

	while (!mmap_read_trylock(mm)) {
		if (!--tries)
			return false;
		usleep_range(LOCK_WAIT_US, 2UL * LOCK_WAIT_US);
	}
	return true;
}

/* It ends at the first page that is not anonymous and present, so no disk or device is touched. */
static void perfnet_blocked_copy_stack(struct mm_struct *mm, struct perfnet_blocked_task *blocked)
{
	unsigned long address = perfnet_blocked_stack_start(&blocked->dump);
	struct vm_area_struct *vma = vma_lookup(mm, address);

	while (vma && address < vma->vm_end && blocked->len < sizeof(blocked->stack)) {
		struct page *page = perfnet_get_present_page(mm, address);
		size_t len = min_t(size_t, PAGE_SIZE - offset_in_page(address),
				   sizeof(blocked->stack) - blocked->len);

		if (!page)
			break;
		memcpy_from_page((char *)blocked->stack + blocked->len, page,
				 offset_in_page(address), len);
		put_page(page);
		blocked->len += len;
		address += len;
	}
}

static void perfnet_blocked_read_user(struct task_struct *task,
				      struct perfnet_blocked_task *blocked)
{
	struct mm_struct *mm = perfnet_blocked_read_regs(task, blocked) ? get_task_mm(task) : NULL;

	if (!mm)
		return;
	if (perfnet_blocked_lock_mm(mm)) {
		perfnet_blocked_copy_stack(mm, blocked);
		mmap_read_unlock(mm);
	}
	perfnet_put_mm(mm);
}

void perfnet_look_at_task(u32 tid, struct perfnet_blocked_task *blocked,
			  struct perfnet_buffer *kernel_stack, struct perfnet_request *req)
{
	struct task_struct *task = perfnet_find_task(tid);
	char path[32];

	if (!task)
		return;

	blocked->state = task_state_to_char(task);
	if (blocked->state != 'R') {
		snprintf(path, sizeof(path), "proc/%d/stack",
			 task_pid_nr_ns(task, perfnet_meta_pid_ns()));
		/* That file waits for an exec to end. */
		if (!task->in_execve)
			perfnet_os_meta_read(path, kernel_stack, req);
		perfnet_blocked_read_user(task, blocked);
	}
	put_task_struct(task);
}
