/* SPDX-License-Identifier: GPL-2.0 */
/* A copy of a user stack, from the module or from perf, that the stepper can walk. */
#ifndef PERFNET_UNWIND_DUMP_H
#define PERFNET_UNWIND_DUMP_H

#include "lib/stepper.h"
#include "util/machine.h"

/* Either kind has 64 KiB at the most, and a 32-bit process has two words in each 8 bytes. */
#define DUMP_GROUPS	(PERFNET_DUMP_SPAN / sizeof(u32) / PERFNET_DUMP_GROUP)

/* It points into the sample. */
struct dump {
	struct perfnet_stepper stepper;
	u64 start, size;		/* what it covers */
	int end;			/* why it stops there, as an enum perfnet_stack_end */
	const u8 *bytes;		/* of perf's dump; the module's has groups */
	const u8 *groups[DUMP_GROUPS];
};

/* These return 0, or the enum perfnet_stack_end that keeps ->stepper from taking any step. */

/* @in has a struct perfnet_dump and all that follows it. */
int dump_from_module(struct dump *dump, struct perfnet_reader *in);

/* @in is at a checked sample's user registers, and is left after its stack. */
int dump_from_perf(struct dump *dump, struct perfnet_reader *in, u64 regs_mask,
		   const struct machine *machine);

/* A perfnet_peek_fn for ->stepper. */
int dump_peek(const struct perfnet_stepper *stepper, u64 address, u64 *value);

#endif
