/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Numbered events, seen through syscalls:sys_enter_readahead. Nothing else in
 * a guest makes that call, so a count of them is exact. harness/numbered.py
 * reads them back.
 */
#ifndef NUMBERED_H
#define NUMBERED_H

#include <sys/syscall.h>
#include <unistd.h>

/* No such descriptor is open, so the call returns at once. */
#define FIRST_STREAM	1000
#define CHECK_FACTOR	0x9e3779b97f4a7c15

static inline void emit_numbered(unsigned int stream, unsigned long number)
{
	syscall(SYS_readahead, FIRST_STREAM + stream, number, number * (unsigned long)CHECK_FACTOR);
}

#endif
