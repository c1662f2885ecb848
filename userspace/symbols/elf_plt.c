// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "symbols/elf_plt.h"

#define PLT_ENTRY		16
#define SHORT_PLT_ENTRY		8
#define ARM_PLT_HEADER		20
#define ARM_PLT_ENTRY		12
#define ARM64_PLT_HEADER	32	/* RISC-V's too */
#define ARM64_GUARDED_ENTRY	24	/* with BTI or a signed address */

#define X86_JUMP_BY_SLOT	"\xff\x25"	/* jmp *OFFSET(%rip) */
#define X86_JUMP_SIZE		6

struct stubs {
	Elf *elf;
	u16 machine;
	GArray *symbols;
	GStringChunk *texts;
	name_at_fn *name_at;
	void *data;

	/* Of the relocations that were read last. */
	Elf_Data *imports;
	size_t strings;
};

/* Returns the GElf_Rela of section @name, or none if there is no such section. */
static GArray *read_relocations(struct stubs *stubs, const char *name)
{
	GArray *all = g_array_new(false, false, sizeof(GElf_Rela));
	GElf_Shdr header, table;
	Elf_Scn *section = elf_section_named(stubs->elf, name, &header);
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Rela rela;
	GElf_Rel rel;

	if (!section || !gelf_getshdr(elf_getscn(stubs->elf, header.sh_link), &table))
		return all;

	stubs->imports = elf_getdata(elf_getscn(stubs->elf, header.sh_link), NULL);
	stubs->strings = table.sh_link;
	for (int i = 0; header.sh_type == SHT_RELA && gelf_getrela(data, i, &rela); i++)
		g_array_append_val(all, rela);
	for (int i = 0; header.sh_type == SHT_REL && gelf_getrel(data, i, &rel); i++)
		g_array_append_vals(all, &(GElf_Rela){ rel.r_offset, rel.r_info, 0 }, 1);
	return all;
}

static const char *import_of(const struct stubs *stubs, const GElf_Rela *slot)
{
	GElf_Sym symbol;

	if (!gelf_getsym(stubs->imports, (int)GELF_R_SYM(slot->r_info), &symbol))
		return NULL;
	return elf_strptr(stubs->elf, stubs->strings, symbol.st_name);
}

static void add_stub(const struct stubs *stubs, u64 start, u64 size, const char *callee)
{
	g_autofree char *name = callee && *callee ? g_strconcat(callee, "@plt", NULL) : NULL;
	struct symbol stub = { start, size, NULL };

	if (!name)
		return;

	stub.name = g_string_chunk_insert(stubs->texts, name);
	g_array_append_val(stubs->symbols, stub);
}

bool arm_plt_is_even(const GElf_Shdr *plt, u64 count)
{
	return plt->sh_size == ARM_PLT_HEADER + count * ARM_PLT_ENTRY;
}

/* Leaves *@plt at the entries, and returns the size of one. 0 for an unknown machine. */
static u64 find_entries(Elf *elf, u16 machine, u64 count, GElf_Shdr *plt)
{
	bool is_x86 = machine == EM_X86_64 || machine == EM_386;
	u64 header = is_x86 ? PLT_ENTRY : ARM64_PLT_HEADER;

	if (is_x86 && elf_section_named(elf, ".plt.sec", plt))
		return PLT_ENTRY;
	if (!elf_section_named(elf, ".plt", plt) || plt->sh_size < header)
		return 0;

	if (machine == EM_ARM) {
		plt->sh_size = arm_plt_is_even(plt, count) ? count * ARM_PLT_ENTRY : 0;
		plt->sh_addr += ARM_PLT_HEADER;
		return ARM_PLT_ENTRY;
	}
	if (!is_x86 && machine != EM_AARCH64 && machine != EM_RISCV)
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

/* What .plt has before the @entries. That is all of it, if they have a section of their own. */
static void add_header(const struct stubs *stubs, u64 entries)
{
	struct symbol header = { .name = ".plt" };
	GElf_Shdr plt;

	if (!elf_section_named(stubs->elf, ".dynamic", &plt) ||
	    !elf_section_named(stubs->elf, ".plt", &plt))
		return;

	header.start = plt.sh_addr;
	header.size = MIN(entries - plt.sh_addr, plt.sh_size);
	if (header.size)
		g_array_append_val(stubs->symbols, header);
}

static u64 jump_slot_of(u16 machine)
{
	if (machine == EM_ARM)
		return R_ARM_JUMP_SLOT;
	if (machine == EM_RISCV)
		return R_RISCV_JUMP_SLOT;
	return machine == EM_AARCH64 ? R_AARCH64_JUMP_SLOT : R_X86_64_JUMP_SLOT;
}

static const char *callee_of(const struct stubs *stubs, const GElf_Rela *slot)
{
	u64 type = GELF_R_TYPE(slot->r_info);

	if (type == jump_slot_of(stubs->machine))
		return import_of(stubs, slot);
	if (stubs->machine == EM_X86_64 && type == R_X86_64_IRELATIVE)
		return stubs->name_at(stubs->data, slot->r_addend);
	return NULL;
}

/* The entries are in the order of their slots in the GOT, which the relocations need not be. */
static void add_entries(struct stubs *stubs)
{
	u64 word = gelf_getclass(stubs->elf) == ELFCLASS32 ? 4 : 8, first = UINT64_MAX;
	g_autoptr(GArray) slots = read_relocations(stubs, word == 4 ? ".rel.plt" : ".rela.plt");
	GElf_Shdr plt;
	u64 size = find_entries(stubs->elf, stubs->machine, slots->len, &plt);

	if (!size)
		return;

	add_header(stubs, plt.sh_addr);
	for (guint i = 0; i < slots->len; i++)
		first = MIN(first, g_array_index(slots, GElf_Rela, i).r_offset);
	for (guint i = 0; i < slots->len; i++) {
		const GElf_Rela *slot = &g_array_index(slots, GElf_Rela, i);
		u64 index = (slot->r_offset - first) / word;

		if (index < plt.sh_size / size)
			add_stub(stubs, plt.sh_addr + index * size, size, callee_of(stubs, slot));
	}
}

/* Returns the address that the x86-64 stub at @start reads its target from, or 0. */
static u64 slot_read_by(const char *code, u64 start, u64 size)
{
	const char *jump = memmem(code, size, X86_JUMP_BY_SLOT, strlen(X86_JUMP_BY_SLOT));
	int32_t offset;

	if (!jump || code + size - jump < X86_JUMP_SIZE)
		return 0;

	memcpy(&offset, jump + strlen(X86_JUMP_BY_SLOT), sizeof(offset));
	return start + (jump - code) + X86_JUMP_SIZE + offset;
}

/*
 * A function whose address is also taken has its stub in .plt.got. These follow no order, so only
 * their code tells which slot each belongs to.
 */
static void add_got_entries(struct stubs *stubs)
{
	g_autoptr(GHashTable) by_address = g_hash_table_new(g_int64_hash, g_int64_equal);
	GElf_Shdr plt;
	Elf_Data *code = elf_getdata(elf_section_named(stubs->elf, ".plt.got", &plt), NULL);
	g_autoptr(GArray) slots = NULL;

	if (!code || !code->d_buf || plt.sh_entsize < X86_JUMP_SIZE)
		return;

	slots = read_relocations(stubs, ".rela.dyn");
	for (guint i = 0; i < slots->len; i++) {
		GElf_Rela *slot = &g_array_index(slots, GElf_Rela, i);

		if (GELF_R_TYPE(slot->r_info) == R_X86_64_GLOB_DAT)
			g_hash_table_insert(by_address, &slot->r_offset, slot);
	}
	for (u64 at = 0; plt.sh_entsize <= code->d_size - at; at += plt.sh_entsize) {
		u64 start = plt.sh_addr + at;
		u64 address = slot_read_by((const char *)code->d_buf + at, start, plt.sh_entsize);
		const GElf_Rela *slot = g_hash_table_lookup(by_address, &address);

		if (slot)
			add_stub(stubs, start, plt.sh_entsize, import_of(stubs, slot));
	}
}

void elf_add_plt_symbols(Elf *elf, GArray *symbols, GStringChunk *texts, name_at_fn *name_at,
			 void *data)
{
	struct stubs stubs = { elf, EM_NONE, symbols, texts, name_at, data, NULL, 0 };
	GElf_Ehdr file;

	if (!gelf_getehdr(elf, &file))
		return;

	stubs.machine = file.e_machine;
	add_entries(&stubs);
	if (stubs.machine == EM_X86_64)
		add_got_entries(&stubs);
}
