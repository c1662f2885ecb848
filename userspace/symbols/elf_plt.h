/* SPDX-License-Identifier: GPL-2.0 */
/* Names for the stubs through which a file calls other files. No symbol table has them. */
#ifndef PERFNET_SYMBOLS_ELF_PLT_H
#define PERFNET_SYMBOLS_ELF_PLT_H

#include "symbols/elf.h"

/* Returns the name of the function that starts at @address, or NULL. */
typedef const char *name_at_fn(void *data, u64 address);

/*
 * Appends a struct symbol called NAME@plt for each stub, and one called .plt for the code that
 * leads to the dynamic linker. @name_at names an IFUNC.
 */
void elf_add_plt_symbols(Elf *elf, GArray *symbols, GStringChunk *texts, name_at_fn *name_at,
			 void *data);

/* An entry that Thumb code jumps to is longer than the others, and then no place is known. */
bool arm_plt_is_even(const GElf_Shdr *plt, u64 count);

#endif
