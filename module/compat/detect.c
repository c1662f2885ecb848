// SPDX-License-Identifier: GPL-2.0
/*
 * Compile tests, since vendors backport. Kbuild compiles this file once for
 * each TRY_X, and defines HAVE_X if that works.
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
#endif

static inline void try(void)
{
	(void)USE;
}
