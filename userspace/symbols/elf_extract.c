// SPDX-License-Identifier: GPL-2.0
/* Extracts the symbols that survive stripping: MiniDebugInfo, and Go's table of functions. */
#include <elfutils/libdwfl.h>

#include "symbols/go_table.h"
#include "util/message.h"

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

static void read_from_go(Elf *elf, GArray *symbols, GStringChunk *texts)
{
	g_autoptr(GArray) functions = go_functions(elf);

	for (guint i = 0; i < functions->len; i++) {
		const struct go_function *each = &g_array_index(functions, struct go_function, i);

		add_symbol(symbols, texts, each->start, each->size, each->name);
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
	else
		read_from_go(file.elf, symbols, texts);
	return symbols;
}
