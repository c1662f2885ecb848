// SPDX-License-Identifier: GPL-2.0
#include "data/layout.h"
#include "symbols/go_table.h"

#define GO_1_18		0xfffffff0
#define GO_1_20		0xfffffff1
#define GO_HEADER_WORDS	8

/* Offsets in the runtime's _func. Go 1.20 put four more bytes before the flags. */
#define FUNC_NAME	4
#define FUNC_PCSP	16
#define FUNC_FLAGS	37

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
static void read_go_table(Elf *elf, const Elf_Data *table, u64 address, GArray *functions)
{
	size_t word = gelf_getclass(elf) == ELFCLASS64 ? sizeof(u64) : sizeof(u32);
	size_t flags_at = FUNC_FLAGS + (load_u32(table->d_buf) == GO_1_20 ? sizeof(u32) : 0);
	u64 header[GO_HEADER_WORDS], i, count, names, values, pairs, text;
	const u8 *bytes = table->d_buf;

	for (i = 0; i < GO_HEADER_WORDS; i++)
		header[i] = number_at(table, 8 + i * word, word);
	count = header[0];
	names = header[3];
	values = header[6];
	pairs = header[7];
	if (count > table->d_size / 8)
		return;

	text = go_text_start(elf, header[2] ?: relocation_at(elf, address + 8 + 2 * word),
			     number_at(table, pairs + 8 * count, sizeof(u32)));
	for (i = 0; text && i < count; i++) {
		u64 start = number_at(table, pairs + 8 * i, sizeof(u32));
		u64 func = pairs + number_at(table, pairs + 8 * i + 4, sizeof(u32));
		u64 end = number_at(table, pairs + 8 * i + 8, sizeof(u32));
		u64 name = names + number_at(table, func + FUNC_NAME, sizeof(u32));
		u64 pcsp = number_at(table, func + FUNC_PCSP, sizeof(u32));
		struct go_function function = { .start = text + start, .size = end - start };

		if (start >= end || name >= table->d_size ||
		    !memchr(bytes + name, '\0', MIN(table->d_size - name, PATH_MAX)))
			continue;

		function.name = (const char *)bytes + name;
		function.quantum = bytes[6];
		function.flags = number_at(table, func + flags_at, sizeof(u32));
		if (pcsp && values + pcsp < table->d_size)
			function.pcsp = (struct perfnet_reader) {
				.next = bytes + values + pcsp,
				.left = table->d_size - values - pcsp,
			};
		g_array_append_val(functions, function);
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
GArray *go_functions(Elf *elf)
{
	GArray *functions = g_array_new(false, false, sizeof(struct go_function));
	GElf_Shdr header;
	Elf_Data *data;

	if (!elf_section_named(elf, ".go.buildinfo", &header))
		return functions;

	data = elf_getdata(elf_section_named(elf, ".gopclntab", &header) ?:
			   elf_section_named(elf, ".data.rel.ro.gopclntab", &header) ?:
			   elf_section_named(elf, ".data.rel.ro", &header), NULL);
	for (size_t at = 0; data && data->d_buf && at + 8 <= data->d_size; at += sizeof(u32)) {
		const Elf_Data table = { (u8 *)data->d_buf + at, .d_size = data->d_size - at };

		if (is_go_table(elf, table.d_buf)) {
			read_go_table(elf, &table, header.sh_addr + at, functions);
			break;
		}
	}
	return functions;
}
