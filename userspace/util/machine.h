/* SPDX-License-Identifier: GPL-2.0 */
/* What differs between the machines that a target may be. */
#ifndef PERFNET_UTIL_MACHINE_H
#define PERFNET_UTIL_MACHINE_H

#include "util/io.h"

struct machine {
	const char *name;	/* the same for all of a family, such as "arm" */
	const char *pattern;	/* for what uname -m prints */
	u8 word;		/* the kernel's, in bytes */
	u16 elf;		/* EM_*, or 0 */
	int abi, abi_32;	/* of a 64-bit and a 32-bit process: PERFNET_ABI_*, or -1 */
	u8 ip;			/* in the kernel's asm/perf_regs.h */
	const char *first_argument;	/* of a function, as a kprobe fetches it */
	const char *multiarch, *multiarch_32;	/* Debian's folders for libraries */
};

/* @name is as from uname -m, or NULL. A machine that perfnet does not know has an empty ->name. */
const struct machine *machine_of(const char *name);

static inline bool machine_is(const char *name, const char *family)
{
	return g_str_equal(machine_of(name)->name, family);
}

#endif
