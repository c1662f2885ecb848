/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the addresses of the frames in /proc/PID/stack, which has only their names. */
#ifndef PERFNET_SYMBOLS_KERNEL_STACK_H
#define PERFNET_SYMBOLS_KERNEL_STACK_H

#include "symbols/kernel.h"

struct kernel_stacks {
	const struct kernel *kernel;
	GHashTable *symtabs;	/* by a module's name, or "" */
	GHashTable *addresses;	/* by line */
};

void kernel_stacks_init(struct kernel_stacks *stacks, const struct kernel *kernel);
void kernel_stacks_clear(struct kernel_stacks *stacks);

/* Appends a u64 for each line of @text whose function is known, up to perf's usual depth. */
void kernel_stacks_parse(struct kernel_stacks *stacks, const char *text, GArray *frames);

#endif
