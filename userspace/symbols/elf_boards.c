// SPDX-License-Identifier: GPL-2.0
#include "symbols/elf_code.h"
#include "symbols/elf_plt.h"
#include "symbols/elf_write.h"

/*
 * perf 6.1 takes RISC-V's labels, such as $x, for functions, unless they are hidden. And it extends
 * _init, which has no size, over the PLT.
 */
static void amend_symbols(Elf *elf)
{
	struct symbol_iter at = { .elf = elf };
	GElf_Shdr init = {};

	elf_section_named(elf, ".init", &init);
	while (elf_next_code_symbol(&at)) {
		if (elf_is_tools_label(&at))
			at.symbol.st_other = STV_HIDDEN;
		else if (!at.symbol.st_size && at.symbol.st_value == init.sh_addr)
			at.symbol.st_size = at.text.sh_size;
		else
			continue;
		elf_update_code_symbol(&at);
	}
}

/*
 * perf 6.1 thinks that the header of RISC-V's PLT is as long as an entry. A newer perf knows both
 * sizes, so this size puts the names of the older one alone out of the way.
 */
static void amend_riscv_plt(Elf *elf)
{
	GElf_Shdr header;
	Elf_Scn *plt = elf_section_named(elf, ".plt", &header);

	header.sh_entsize = UINT32_MAX;
	gelf_update_shdr(plt, &header);
}

/* Without their symbols, perf does not name the entries. */
static void amend_arm_plt(Elf *elf)
{
	GElf_Shdr header, plt;
	Elf_Scn *relocations = elf_section_named(elf, ".rel.plt", &header);

	if (!relocations || !elf_section_named(elf, ".plt", &plt) ||
	    arm_plt_is_even(&plt, header.sh_size / sizeof(Elf32_Rel)))
		return;
	header.sh_link = 0;
	gelf_update_shdr(relocations, &header);
}

bool elf_hide_traps(int fd, GError **error)
{
	Elf *elf = elf_write_begin(fd, ELF_C_RDWR);

	if (elf_machine(elf) == EM_RISCV) {
		amend_riscv_plt(elf);
	} else if (elf_machine(elf) == EM_ARM) {
		amend_arm_plt(elf);
	} else {
		elf_end(elf);
		return true;
	}

	amend_symbols(elf);
	elf_flagelf(elf, ELF_C_SET, ELF_F_LAYOUT | ELF_F_PERMISSIVE);
	return elf_write_finish(elf, true, error);
}
