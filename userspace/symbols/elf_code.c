// SPDX-License-Identifier: GPL-2.0
#include "symbols/elf_code.h"

static bool names_code(struct symbol_iter *at)
{
	const GElf_Sym *symbol = &at->symbol;
	bool is_label = GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE;

	at->is_thumb = symbol->st_value & 1 && !is_label && elf_machine(at->elf) == EM_ARM;
	at->symbol.st_value -= at->is_thumb;
	return symbol->st_name && (is_label || elf_is_function(symbol)) &&
	       gelf_getshdr(elf_getscn(at->elf, symbol->st_shndx), &at->text) &&
	       at->text.sh_flags & SHF_EXECINSTR &&
	       symbol->st_value - at->text.sh_addr < at->text.sh_size;
}

bool elf_next_code_symbol(struct symbol_iter *at)
{
	GElf_Shdr header;

	for (;;) {
		while (gelf_getsym(at->data, ++at->index, &at->symbol)) {
			if (names_code(at))
				return true;
		}
		at->table = elf_next_section(at->elf, at->table, &header);
		if (!at->table)
			return false;
		at->index = 0;
		at->strings = header.sh_link;
		at->data = header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM ?
			   elf_getdata(at->table, NULL) : NULL;
	}
}

void elf_update_code_symbol(const struct symbol_iter *at)
{
	GElf_Sym symbol = at->symbol;

	symbol.st_value += at->is_thumb;
	gelf_update_sym(at->data, at->index, &symbol);
}

bool elf_is_tools_label(const struct symbol_iter *at)
{
	const char *name = elf_strptr(at->elf, at->strings, at->symbol.st_name);

	return name && (*name == '$' || *name == '.') && !elf_is_function(&at->symbol);
}

GArray *elf_segments(Elf *elf)
{
	GArray *segments = g_array_new(false, false, sizeof(GElf_Phdr));
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			g_array_append_val(segments, segment);
	}
	return segments;
}

u64 elf_address_of(const GArray *segments, u64 offset)
{
	for (guint i = 0; i < segments->len; i++) {
		const GElf_Phdr *segment = &g_array_index(segments, GElf_Phdr, i);

		if (offset - segment->p_offset < segment->p_filesz)
			return offset - segment->p_offset + segment->p_vaddr;
	}
	return offset;
}
