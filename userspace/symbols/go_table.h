/* SPDX-License-Identifier: GPL-2.0 */
/* The table of functions that Go's runtime needs, and that stripping therefore leaves. */
#ifndef PERFNET_SYMBOLS_GO_TABLE_H
#define PERFNET_SYMBOLS_GO_TABLE_H

#include "symbols/elf.h"

#define GO_TOP_FRAME	(1 << 0)	/* it has no caller */
#define GO_WRITES_SP	(1 << 1)	/* it switches stacks */

/* It points into the ELF file. */
struct go_function {
	u64 start, size;
	const char *name;
	struct perfnet_reader pcsp;	/* its frame's size at each instruction; may be empty */
	u8 flags;
	u8 quantum;			/* the unit of the lengths in ->pcsp */
};

/* Returns an array of struct go_function, which is empty unless Go 1.18 or later built @elf. */
GArray *go_functions(Elf *elf);

#endif
