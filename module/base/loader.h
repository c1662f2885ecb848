/* SPDX-License-Identifier: GPL-2.0 */
/*
 * System calls, perf's mmap and some files want user pointers, and a module
 * cannot make an address space. So it keeps that of the loader: the process,
 * usually insmod, that loaded the module.
 */
#ifndef PERFNET_BASE_LOADER_H
#define PERFNET_BASE_LOADER_H

#include <linux/compiler.h>

#define PERFNET_SCRATCH_SIZE	(16 << 10)

int perfnet_loader_init(void);
void perfnet_loader_exit(void);

/*
 * Gives the calling kernel thread that address space, and returns a scratch area
 * in it. The loader may still run and write there, so what is read is not trusted.
 */
void __user *perfnet_loader_enter(void);
void perfnet_loader_leave(void);

#endif
