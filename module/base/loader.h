/* SPDX-License-Identifier: GPL-2.0 */
/*
 * System calls, perf's mmap and some files want user pointers, and a module
 * cannot make an address space. So it keeps that of the process that loaded it.
 */
#ifndef PERFNET_BASE_LOADER_H
#define PERFNET_BASE_LOADER_H

#include <linux/mm_types.h>

#define PERFNET_SCRATCH_SIZE	(16 << 10)

int perfnet_loader_init(void);
void perfnet_loader_exit(void);

/*
 * For kernel threads, one at a time. Returns the scratch area. A loader that
 * lives on can write there, so what comes back is not trusted.
 */
void __user *perfnet_loader_enter(void);
void perfnet_loader_leave(void);

struct mm_struct *perfnet_loader_mm(void);

#endif
