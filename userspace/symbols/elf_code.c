// SPDX-License-Identifier: GPL-2.0
#include "symbols/elf_code.h"

#define PLT_ENTRY		16
#define SHORT_PLT_ENTRY		8
#define ARM64_PLT_HEADER	32
#define ARM64_GUARDED_ENTRY	24	/* with BTI or a signed address */

static bool names_code(struct symbol_iter *at)
{
	const GElf_Sym *symbol = &at->symbol;
	bool is_label = GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE;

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

static GArray *read_relocations(Elf_Scn *section, const GElf_Shdr *header)
{
	GArray *all = g_array_new(false, false, sizeof(GElf_Rela));
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Rela rela;
	GElf_Rel rel;

	for (int i = 0; header->sh_type == SHT_RELA && gelf_getrela(data, i, &rela); i++)
		g_array_append_val(all, rela);
	for (int i = 0; header->sh_type == SHT_REL && gelf_getrel(data, i, &rel); i++)
		g_array_append_vals(all, &(GElf_Rela){ rel.r_offset, rel.r_info, 0 }, 1);
	return all;
}

/* Leaves *@plt at the entries, and returns the size of one. 0 for an unknown machine. */
static u64 find_plt_entries(Elf *elf, u16 machine, u64 count, GElf_Shdr *plt)
{
	bool is_x86 = machine == EM_X86_64 || machine == EM_386;
	u64 header = is_x86 ? PLT_ENTRY : ARM64_PLT_HEADER;

	if (is_x86 && elf_section_named(elf, ".plt.sec", plt))
		return PLT_ENTRY;
	if ((!is_x86 && machine != EM_AARCH64) || !elf_section_named(elf, ".plt", plt) ||
	    plt->sh_size < header)
		return 0;

	/* A static program has only IFUNCs, which need no header and may have short entries. */
	if (is_x86 && plt->sh_size == count * SHORT_PLT_ENTRY)
		return SHORT_PLT_ENTRY;
	if (is_x86 && plt->sh_size == count * PLT_ENTRY)
		return PLT_ENTRY;

	plt->sh_addr += header;
	plt->sh_size -= header;
	return !is_x86 && plt->sh_size == count * ARM64_GUARDED_ENTRY ? ARM64_GUARDED_ENTRY :
									 PLT_ENTRY;
}

/* The entries are in the order of their slots in the GOT, which the relocations need not be. */
void elf_add_plt_symbols(Elf *elf, GArray *symbols, GStringChunk *texts, name_at_fn *name_at,
			 void *data)
{
	GElf_Shdr header, table, plt;
	Elf_Scn *section = elf_section_named(elf, ".rela.plt", &header) ?:
			   elf_section_named(elf, ".rel.plt", &header);
	u64 word = gelf_getclass(elf) == ELFCLASS32 ? 4 : 8, first = UINT64_MAX, size;
	g_autoptr(GArray) relocations = NULL;
	Elf_Data *imports;
	GElf_Ehdr file;

	if (!section || !gelf_getehdr(elf, &file) ||
	    !gelf_getshdr(elf_getscn(elf, header.sh_link), &table))
		return;

	imports = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
	relocations = read_relocations(section, &header);
	size = find_plt_entries(elf, file.e_machine, relocations->len, &plt);
	for (guint i = 0; i < relocations->len; i++)
		first = MIN(first, g_array_index(relocations, GElf_Rela, i).r_offset);

	for (guint i = 0; size && i < relocations->len; i++) {
		const GElf_Rela *slot = &g_array_index(relocations, GElf_Rela, i);
		u64 type = GELF_R_TYPE(slot->r_info), index = (slot->r_offset - first) / word;
		struct symbol entry = { plt.sh_addr + index * size, size, NULL };
		g_autofree char *name = NULL;
		const char *imported = NULL;
		GElf_Sym symbol;

		if ((type == R_X86_64_JUMP_SLOT || type == R_AARCH64_JUMP_SLOT) &&
		    gelf_getsym(imports, (int)GELF_R_SYM(slot->r_info), &symbol))
			imported = elf_strptr(elf, table.sh_link, symbol.st_name);
		else if (file.e_machine == EM_X86_64 && type == R_X86_64_IRELATIVE)
			imported = name_at(data, slot->r_addend);
		if (!imported || index >= plt.sh_size / size)
			continue;
		name = g_strconcat(imported, "@plt", NULL);
		entry.name = g_string_chunk_insert(texts, name);
		g_array_append_val(symbols, entry);
	}
}
