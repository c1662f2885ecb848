/* SPDX-License-Identifier: GPL-2.0 */
/* Where an ELF file's code lies, and which of its symbols perf takes for code. */
#ifndef PERFNET_SYMBOLS_ELF_CODE_H
#define PERFNET_SYMBOLS_ELF_CODE_H

#include "symbols/elf.h"

/* Set ->elf alone at first. */
struct symbol_iter {
	Elf *elf;
	Elf_Scn *table;
	Elf_Data *data;
	size_t strings;		/* the section with the table's names */
	int index;
	GElf_Sym symbol;
	GElf_Shdr text;		/* the symbol's section */
	bool is_thumb;		/* a function of ARM's, whose lowest bit has been cleared */
};

/* Steps through the functions and labels of .symtab and .dynsym. */
bool elf_next_code_symbol(struct symbol_iter *at);
void elf_update_code_symbol(const struct symbol_iter *at);

/* The tools of Arm and RISC-V leave labels such as $x and .L0 in the code. */
bool elf_is_tools_label(const struct symbol_iter *at);

/* Returns the GElf_Phdr of each segment that is loaded from the file. */
GArray *elf_segments(Elf *elf);

/* Where no segment has @offset, as in a generated file, it is the address. */
u64 elf_address_of(const GArray *segments, u64 offset);

#endif
