/* SPDX-License-Identifier: GPL-2.0 */
/* The differences between kernels from Linux 6.1 on. */
#ifndef PERFNET_COMPAT_H
#define PERFNET_COMPAT_H

#include <linux/bvec.h>
#include <linux/fs.h>
#include <linux/fs_struct.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/net.h>
#include <linux/perf_event.h>
#include <linux/uio.h>

#include "compat/arch.h"
#include "compat/older.h"

/* Added in 6.10. It spares a variable the zeroing of CONFIG_INIT_STACK_ALL_ZERO. */
#ifndef __uninitialized
#define __uninitialized
#endif

/* Named in 6.2. */
#ifndef ITER_SOURCE
#define ITER_SOURCE	WRITE
#endif

/*
 * Hands pages to TCP by reference, and advances @msg. kernel_sendpage() gave
 * way to MSG_SPLICE_PAGES in 6.5; 6.1 has that flag too, but TCP ignores it.
 */
static inline int perfnet_sock_send_pages(struct socket *sock, struct msghdr *msg)
{
#ifdef HAVE_SENDPAGE
	struct iov_iter *iter = &msg->msg_iter;
	size_t len = min(iter->bvec->bv_len - iter->iov_offset, iter->count);
	int more = len < iter->count ? MSG_MORE | MSG_SENDPAGE_NOTLAST : 0;
	int sent;

	sent = kernel_sendpage(sock, iter->bvec->bv_page, iter->bvec->bv_offset + iter->iov_offset,
			       len, msg->msg_flags | more);
	if (sent > 0)
		iov_iter_advance(iter, sent);
	return sent;
#else
	msg->msg_flags |= MSG_SPLICE_PAGES;
	return sock_sendmsg(sock, msg);
#endif
}

/* The page at @address of a perf ring, with a reference. VM_PFNMAP since 6.14. */
static inline struct page *perfnet_get_ring_page(unsigned long address)
{
	struct page *page = NULL;

#ifdef HAVE_FOLLOW_PFNMAP
	struct follow_pfnmap_args args = { .address = address };

	mmap_read_lock(current->mm);
	args.vma = vma_lookup(current->mm, address);
	if (args.vma && args.vma->vm_flags & VM_PFNMAP && !follow_pfnmap_start(&args)) {
		page = pfn_to_page(args.pfn);
		get_page(page);
		follow_pfnmap_end(&args);
	}
	mmap_read_unlock(current->mm);
#endif
	if (!page && get_user_pages_fast(address, 1, 0, &page) != 1)
		return NULL;
	return page;
}

/* vm_flags became read-only in 6.3. */
#ifndef HAVE_VM_FLAGS_SET
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}
#endif

/* Needs the mmap lock, and never waits. The argument for the VMAs went in 6.5. */
static inline struct page *perfnet_get_present_page(struct mm_struct *mm, unsigned long address)
{
	unsigned int flags = FOLL_ANON | PERFNET_FOLL_PRESENT;
	struct page *page;

#ifdef HAVE_GUP_WITHOUT_VMAS
	return get_user_pages_remote(mm, address, 1, flags, &page, NULL) == 1 ? page : NULL;
#else
	return get_user_pages_remote(mm, address, 1, flags, &page, NULL, NULL) == 1 ? page : NULL;
#endif
}

/* Of the tracepoint task_newtask; u64 since 6.18. With CFI, a probe must have the very type. */
#ifdef HAVE_CLONE_FLAGS_U64
#define perfnet_clone_flags_t	u64
#else
#define perfnet_clone_flags_t	unsigned long
#endif

/* Since 6.7, f_path of a file mapped through overlayfs is the lower layer's. */
#ifndef HAVE_FILE_USER_PATH
static inline const struct path *file_user_path(struct file *file)
{
	return &file->f_path;
}
#endif

/* Added in 6.14. 6.11 did not deny writes to begin with, and before 5.15 the mappings did. */
#ifndef HAVE_EXE_FILE_WRITE_ACCESS
static inline void exe_file_allow_write_access(struct file *file)
{
#ifndef VM_DENYWRITE
	if (atomic_read(&file_inode(file)->i_writecount) < 0)
		allow_write_access(file);
#endif
}
#endif

/* A helper came in 6.3, and got the event in 6.13. */
static inline void perfnet_save_raw_data(struct perf_sample_data *data, struct perf_event *event,
					 struct perf_raw_record *raw)
{
#if defined(HAVE_SAVE_RAW_DATA_EVENT)
	perf_sample_save_raw_data(data, event, raw);
#elif defined(HAVE_SAVE_RAW_DATA)
	perf_sample_save_raw_data(data, raw);
#else
	data->raw = raw;
#ifdef HAVE_SAMPLE_FLAGS
	data->sample_flags |= PERF_SAMPLE_RAW;
#endif
#endif
}

/* struct module_memory replaced the layouts in 6.4. */
static inline void perfnet_module_text(const struct module *mod, u64 *start, u64 *size)
{
#ifdef for_each_mod_mem_type
	*start = (unsigned long)mod->mem[MOD_TEXT].base;
	*size = mod->mem[MOD_TEXT].size;
#else
	*start = (unsigned long)mod->core_layout.base;
	*size = mod->core_layout.text_size;
#endif
}

/* In 7.3 a kernel thread's root is empty, unless it borrows init's. */
static inline struct fs_struct *perfnet_borrow_init_root(void)
{
#ifdef scoped_with_init_fs
	return __override_init_fs();
#else
	return NULL;
#endif
}

static inline void perfnet_return_init_root(struct fs_struct *own)
{
#ifdef scoped_with_init_fs
	__revert_init_fs(own);
#endif
}

#endif
