// SPDX-License-Identifier: GPL-2.0
/* Extracts the symbols that survive stripping: MiniDebugInfo, and Go's table of functions. */
#include <elfutils/libdwfl.h>

#include "data/layout.h"
#include "symbols/elf.h"
#include "util/message.h"

#define GO_1_18		0xfffffff0
#define GO_1_20		0xfffffff1
#define GO_HEADER_WORDS	8

static void add_symbol(GArray *symbols, GStringChunk *texts, u64 start, u64 size, const char *name)
{
	const struct symbol symbol = { start, size, g_string_chunk_insert(texts, name) };

	sanitize_name(symbol.name);
	g_array_append_val(symbols, symbol);
}

static int no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			 const char *path, const char *link, GElf_Word crc, char **found)
{
	(void)module, (void)data, (void)name, (void)base, (void)path, (void)link, (void)crc;
	*found = NULL;
	return -1;
}

static void read_with_dwfl(const char *path, GArray *symbols, GStringChunk *texts)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = no_debug_file };
	Dwfl *dwfl = dwfl_begin(&callbacks);
	Dwfl_Module *module = dwfl_report_elf(dwfl, "", path, -1, 0, true);
	int i, count = dwfl_module_getsymtab(module);

	for (i = 1; i < count; i++) {
		GElf_Addr address;
		GElf_Sym symbol;
		const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL,
							   NULL);

		if (name && *name && elf_is_function(&symbol))
			add_symbol(symbols, texts, address, symbol.st_size, name);
	}
	dwfl_end(dwfl);
}

/* Returns 0 if @table ends too soon. */
static u64 number_at(const Elf_Data *table, u64 offset, size_t size)
{
	if (offset > table->d_size || size > table->d_size - offset)
		return 0;
	return size == sizeof(u32) ? load_u32((u8 *)table->d_buf + offset) :
				     load_u64((u8 *)table->d_buf + offset);
}

/* Returns the addend of the relocation for @address, or 0. */
static u64 relocation_at(Elf *elf, u64 address)
{
	Elf_Scn *section = NULL;
	GElf_Rela relocation;
	GElf_Shdr header;

	while ((section = elf_next_section(elf, section, &header))) {
		Elf_Data *data = header.sh_type == SHT_RELA ? elf_getdata(section, NULL) : NULL;

		for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
			if (relocation.r_offset == address)
				return relocation.r_addend;
		}
	}
	return 0;
}

/* If the table gives no start, Go's code starts where .text does, provided that it fills .text. */
static u64 go_text_start(Elf *elf, u64 stated, u64 length)
{
	GElf_Shdr text;

	if (stated || !elf_section_named(elf, ".text", &text))
		return stated;
	return text.sh_size - length < 64 ? text.sh_addr : 0;
}

/* Go's pcHeader leads to a pair for each function: its offsets in the text and in this table. */
static void read_go_table(Elf *elf, const Elf_Data *table, u64 address, GArray *symbols,
			  GStringChunk *texts)
{
	size_t word = gelf_getclass(elf) == ELFCLASS64 ? sizeof(u64) : sizeof(u32);
	u64 header[GO_HEADER_WORDS], i, count, names, pairs, text;

	for (i = 0; i < GO_HEADER_WORDS; i++)
		header[i] = number_at(table, 8 + i * word, word);
	count = header[0];
	names = header[3];
	pairs = header[7];
	if (count > table->d_size / 8)
		return;

	text = go_text_start(elf, header[2] ?: relocation_at(elf, address + 8 + 2 * word),
			     number_at(table, pairs + 8 * count, sizeof(u32)));
	for (i = 0; text && i < count; i++) {
		u64 start = number_at(table, pairs + 8 * i, sizeof(u32));
		u64 function = pairs + number_at(table, pairs + 8 * i + 4, sizeof(u32));
		u64 end = number_at(table, pairs + 8 * i + 8, sizeof(u32));
		u64 name = names + number_at(table, function + 4, sizeof(u32));

		if (start < end && name < table->d_size &&
		    memchr((char *)table->d_buf + name, '\0', MIN(table->d_size - name, PATH_MAX)))
			add_symbol(symbols, texts, text + start, end - start,
				   (char *)table->d_buf + name);
	}
}

/* After the magic come two zeros, the size of the shortest instruction, and that of a pointer. */
static bool is_go_table(Elf *elf, const u8 *start)
{
	return (load_u32(start) == GO_1_18 || load_u32(start) == GO_1_20) && !start[4] &&
	       !start[5] && start[6] && start[6] <= 4 &&
	       start[7] == gelf_fsize(elf, ELF_T_ADDR, 1, EV_CURRENT);
}

/* A C linker merges the table of a position-independent program into other data. */
static void find_go_table(Elf *elf, GArray *symbols, GStringChunk *texts)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elf_section_named(elf, ".gopclntab", &header) ?:
				     elf_section_named(elf, ".data.rel.ro.gopclntab", &header) ?:
				     elf_section_named(elf, ".data.rel.ro", &header), NULL);

	for (size_t at = 0; data && data->d_buf && at + 8 <= data->d_size; at += sizeof(u32)) {
		const Elf_Data table = { (u8 *)data->d_buf + at, .d_size = data->d_size - at };

		if (is_go_table(elf, table.d_buf)) {
			read_go_table(elf, &table, header.sh_addr + at, symbols, texts);
			return;
		}
	}
}

GArray *elf_extract_symbols(const char *path, GStringChunk *texts)
{
	GArray *symbols = g_array_new(false, false, sizeof(struct symbol));
	auto_elf file = elf_open(path);
	GElf_Shdr header;

	if (elf_section_named(file.elf, ".gnu_debugdata", &header) ||
	    elf_section_named(file.elf, ".symtab", &header))
		read_with_dwfl(path, symbols, texts);
	else if (elf_section_named(file.elf, ".go.buildinfo", &header))
		find_go_table(file.elf, symbols, texts);
	return symbols;
}
