/* SPDX-License-Identifier: GPL-2.0 */
/* What Linux 6.1 has, for kernels from 5.10 on. Stable and vendor trees have some of it. */
#ifndef PERFNET_COMPAT_OLDER_H
#define PERFNET_COMPAT_OLDER_H

#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/highmem.h>
#include <linux/irq_work.h>
#include <linux/mm.h>
#include <linux/mount.h>
#include <linux/pagemap.h>
#include <linux/pid_namespace.h>
#include <linux/sched/isolation.h>
#include <linux/sched/mm.h>
#include <linux/uaccess.h>

#include "detected.h"

/* Added in 5.11. */
#ifndef HAVE_CLOSE_FD
#define close_fd(fd)	__close_fd(current->files, fd)
#endif

#ifndef IRQ_WORK_INIT_HARD
#define IRQ_WORK_INIT_HARD(fn) \
	((struct irq_work) { .flags = ATOMIC_INIT(IRQ_WORK_HARD_IRQ), .func = (fn) })
#endif

/* Added in 5.12. */
#ifndef HAVE_MEMCPY_FROM_PAGE
static inline void memcpy_from_page(char *to, struct page *page, size_t offset, size_t len)
{
	char *from = kmap_atomic(page);

	memcpy(to, from + offset, len);
	kunmap_atomic(from);
}
#endif

/* Added in 5.14. */
#ifndef task_is_running
#define task_is_running(task)	(READ_ONCE((task)->state) == TASK_RUNNING)
#endif

#ifndef HAVE_VMA_LOOKUP
static inline struct vm_area_struct *vma_lookup(struct mm_struct *mm, unsigned long address)
{
	return find_vma_intersection(mm, address, address + 1);
}
#endif

/* file_open_root() has taken a path since 5.14. */
static inline struct file *perfnet_open_under(const struct path *root, const char *name, int flags)
{
#ifdef HAVE_OPEN_ROOT_PATH
	return file_open_root(root, name, flags, 0);
#else
	return file_open_root(root->dentry, root->mnt, name, flags, 0);
#endif
}

/* Added in 5.15. */
#ifndef lockdep_assert_once
#define lockdep_assert_once(cond)	WARN_ON_ONCE(IS_ENABLED(CONFIG_LOCKDEP) && !(cond))
#endif

/* Added in 5.16. */
#ifndef HAVE_INTERRUPT_CONTEXT_LEVEL
static __always_inline unsigned char interrupt_context_level(void)
{
	return in_nmi() ? 3 : in_irq() ? 2 : !!in_serving_softirq();
}
#endif

/* Without FOLL_NOFAULT, a hole is left alone, and a page in swap is read but not waited for. */
#ifdef HAVE_FOLL_NOFAULT
#define PERFNET_FOLL_PRESENT	FOLL_NOFAULT
#else
#define PERFNET_FOLL_PRESENT	(FOLL_DUMP | FOLL_NOWAIT)
#endif

/* Renamed in 5.18. */
#ifndef HAVE_HK_TYPE
#define HK_TYPE_DOMAIN	HK_FLAG_DOMAIN
#define HK_TYPE_TICK	HK_FLAG_TICK
#endif

/* Until set_fs() went, an interrupt could come while get_user() may read the kernel's memory. */
#ifdef CONFIG_SET_FS
#define perfnet_segment_t			mm_segment_t
#define perfnet_only_user_memory()		force_uaccess_begin()
#define perfnet_restore_segment(segment)	force_uaccess_end(segment)
#else
#define perfnet_segment_t			int
#define perfnet_only_user_memory()		0
#define perfnet_restore_segment(segment)	((void)(segment))
#endif

/* A kernel with set_fs() may lack this. */
#ifndef TASK_SIZE_MAX
#define TASK_SIZE_MAX	TASK_SIZE
#endif

/* Exported in 5.18, and in stable kernels since then. */
#ifdef EXPORTS___fput_sync
#define PERFNET_FPUT_SYNC	__fput_sync
#else
#define PERFNET_FPUT_SYNC	NULL
#endif

/* Added in 6.0, and late in some stable kernels. */
#ifdef HAVE_LOST_SAMPLES
#define PERFNET_KERNEL_LACKS_LOST	0
#define perfnet_lost_samples(event)	atomic64_read(&(event)->lost_samples)
#else
#define PERFNET_KERNEL_LACKS_LOST	PERFNET_LACKS_LOST_COUNT
#define perfnet_lost_samples(event)	0
#endif

/* Added in 5.12. */
#ifdef HAVE_ATTR_BUILD_ID
#define PERFNET_KERNEL_LACKS		PERFNET_KERNEL_LACKS_LOST
#else
#define PERFNET_KERNEL_LACKS		(PERFNET_KERNEL_LACKS_LOST | PERFNET_LACKS_BUILD_IDS)
#endif

/* Exported in 6.0. Under RCU. */
static inline struct pid *perfnet_find_ge_pid(int nr)
{
#ifdef EXPORTS_find_ge_pid
	return find_ge_pid(nr, &init_pid_ns);
#else
	return idr_get_next(&init_pid_ns.idr, &nr);
#endif
}

#ifndef EXPORTS_mmput_async
static inline void perfnet_mmput_work(struct work_struct *work)
{
	mmput(container_of(work, struct mm_struct, async_put_work));
}
#endif

/* Exported in 6.0. The kernel uses that work only when no user is left, and we keep one. */
static inline void perfnet_mmput_async(struct mm_struct *mm, struct workqueue_struct *queue)
{
#ifdef EXPORTS_mmput_async
	mmput_async(mm);
#else
	if (atomic_add_unless(&mm->mm_users, -1, 1))
		return;
	INIT_WORK(&mm->async_put_work, perfnet_mmput_work);
	queue_work(queue, &mm->async_put_work);
#endif
}

/* Since 6.1, the actor of iterate_dir() returns whether to go on. */
#ifdef HAVE_BOOL_FILLDIR
#define perfnet_filldir_t		bool
#define perfnet_filldir_result(err)	(!(err))
#else
#define perfnet_filldir_t		int
#define perfnet_filldir_result(err)	(err)
#endif

/* Added in 6.1. Only the first step looks the address up, and that needs the mmap lock. */
#ifndef HAVE_VMA_ITERATOR
struct perfnet_vma_iterator {
	struct mm_struct *mm;
	unsigned long address;
};

#define VMA_ITERATOR(name, in, from)	struct perfnet_vma_iterator name = { in, from }
#define for_each_vma(vmi, vma) \
	for (vma = find_vma((vmi).mm, (vmi).address); vma; vma = vma->vm_next)
#endif

#endif
