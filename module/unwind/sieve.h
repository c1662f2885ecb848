/* SPDX-License-Identifier: GPL-2.0 */
/* Writes the part of a stack that the host must unwind. */
#ifndef PERFNET_UNWIND_SIEVE_H
#define PERFNET_UNWIND_SIEVE_H

#include "lib/stepper.h"
#include "unwind/index.h"

/* With all registers, and one full group. */
#define PERFNET_SMALLEST_DUMP	(sizeof(struct perfnet_dump) + \
				 (PERFNET_NR_REGS + 1 + PERFNET_DUMP_GROUP) * sizeof(u64))

/*
 * For a handler, with page faults off and a settled @stepper. @index has all the code of the
 * process, or is NULL. Returns the end of the dump, which is @limit at the most.
 */
u64 *perfnet_dump_write(const struct perfnet_stepper *stepper, const struct perfnet_index *index,
			u64 *to, const u64 *limit);

#endif
