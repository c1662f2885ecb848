// SPDX-License-Identifier: GPL-2.0
/*
 * Compile tests, since vendors backport. Kbuild compiles this file once for
 * each TRY_X, and defines HAVE_X if that works. It also defines EXPORTS_x for
 * each symbol that older.h asks about in that way, if Module.symvers has it.
 */
#if defined(TRY_SENDPAGE)
#include <linux/net.h>
#define USE	kernel_sendpage

#elif defined(TRY_FOLLOW_PFNMAP)
#include <linux/mm.h>
#define USE	follow_pfnmap_start

#elif defined(TRY_GUP_WITHOUT_VMAS)
#include <linux/mm.h>
#define USE	get_user_pages_remote(NULL, 0, 0, 0, NULL, NULL)

#elif defined(TRY_VM_FLAGS_SET)
#include <linux/mm.h>
#define USE	vm_flags_set

#elif defined(TRY_CLONE_FLAGS_U64)
#include <linux/sched.h>
#include <trace/events/task.h>
#define USE	BUILD_BUG_ON_ZERO(!__same_type(trace_task_newtask, void(struct task_struct *, u64)))

#elif defined(TRY_FILE_USER_PATH)
#include <linux/fs.h>
#define USE	file_user_path

#elif defined(TRY_EXE_FILE_WRITE_ACCESS)
#include <linux/fs.h>
#define USE	exe_file_allow_write_access

#elif defined(TRY_INODE_GET_CTIME)
#include <linux/fs.h>
#define USE	inode_get_ctime

#elif defined(TRY_SAVE_RAW_DATA)
#include <linux/perf_event.h>
#define USE	(perf_sample_save_raw_data(NULL, NULL), 0)

#elif defined(TRY_SAVE_RAW_DATA_EVENT)
#include <linux/perf_event.h>
#define USE	(perf_sample_save_raw_data(NULL, NULL, NULL), 0)

#elif defined(TRY_LOST_SAMPLES)
#include <linux/perf_event.h>
#define USE	(((struct perf_event *)0)->lost_samples)

#elif defined(TRY_VMA_ITERATOR)
#include <linux/mm.h>
#define USE	vma_next((struct vma_iterator *)0)

#elif defined(TRY_SAMPLE_FLAGS)
#include <linux/perf_event.h>
#define USE	(((struct perf_sample_data *)0)->sample_flags)

#elif defined(TRY_ATTR_BUILD_ID)
#include <linux/perf_event.h>
#define USE	(((struct perf_event_attr *)0)->build_id + 0)

#elif defined(TRY_CLOSE_FD)
#include <linux/fdtable.h>
#define USE	close_fd

#elif defined(TRY_MEMCPY_FROM_PAGE)
#include <linux/highmem.h>
#include <linux/pagemap.h>
#define USE	memcpy_from_page

#elif defined(TRY_VMA_LOOKUP)
#include <linux/mm.h>
#define USE	vma_lookup

#elif defined(TRY_OPEN_ROOT_PATH)
#include <linux/fs.h>
#define USE	file_open_root(NULL, NULL, 0, 0)

#elif defined(TRY_INTERRUPT_CONTEXT_LEVEL)
#include <linux/preempt.h>
#define USE	interrupt_context_level

#elif defined(TRY_FOLL_NOFAULT)
#include <linux/mm.h>
#define USE	FOLL_NOFAULT

#elif defined(TRY_HK_TYPE)
#include <linux/sched/isolation.h>
#define USE	HK_TYPE_DOMAIN

#elif defined(TRY_BOOL_FILLDIR)
#include <linux/fs.h>
#define USE	BUILD_BUG_ON_ZERO(!__same_type(((filldir_t)0)(NULL, NULL, 0, 0, 0, 0), bool))

/* Added in 5.10. It stands for all that perfnet takes for granted. */
#elif defined(TRY_NEW_ENOUGH)
#include <linux/mm.h>
#define USE	mmap_lock_is_contended
#endif

static inline void try(void)
{
	(void)USE;
}
