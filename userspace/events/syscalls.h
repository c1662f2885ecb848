/* SPDX-License-Identifier: GPL-2.0 */
/* The names of system calls, whose numbers depend on the machine and on the program's word size. */
#ifndef PERFNET_EVENTS_SYSCALLS_H
#define PERFNET_EVENTS_SYSCALLS_H

#include "events/events.h"

#define NR_SYSCALLS	1024

/* The field of the probes CALL_PATH_ADDRESS and CALL_PATH_TEXT. */
#define PATH_FIELD	"path"

struct syscall {
	const char *name;	/* lasts for ever; NULL if libseccomp does not know the number */
	bool is_traced;
};

struct syscalls {
	bool any_named;
	struct syscall by_number[2][NR_SYSCALLS];	/* the second is for 32-bit programs */
	struct syscall beyond;				/* stands for all other numbers */
};

static inline const struct syscall *syscall_find(const struct syscalls *syscalls, bool is_32_bit,
						 uint64_t number)
{
	return number < NR_SYSCALLS ? &syscalls->by_number[is_32_bit][number] : &syscalls->beyond;
}

#endif
