/* SPDX-License-Identifier: GPL-2.0 */
/* Reading ELF files that anyone may have written. */
#ifndef PERFNET_SYMBOLS_ELF_H
#define PERFNET_SYMBOLS_ELF_H

#include <gelf.h>

#include "symbols/symbol_list.h"

/* When a cached copy is given another id, its own build-id note is changed to this type. */
#define NT_FORMER_BUILD_ID	0x70666e74

/* An empty section of this name marks a copy that was given an id. */
#define GIVEN_ID_SECTION	".perfnet.given-id"

#define LONGEST_LINKER_ID	64

struct elf_file {
	int fd;
	Elf *elf;	/* NULL unless it is a regular ELF file */
};

struct elf_file elf_open(const char *path);
void elf_close(struct elf_file *file);

#define auto_elf	__attribute((cleanup(elf_close))) struct elf_file

/* Steps through the sections. @section is NULL at first, and at the end. */
Elf_Scn *elf_next_section(Elf *elf, Elf_Scn *section, GElf_Shdr *header);
Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);

/* False if no segment has bytes of the file at @address. */
bool elf_offset_of(Elf *elf, u64 address, u64 *offset);

/* EM_*, or 0 for NULL. */
static inline u16 elf_machine(Elf *elf)
{
	GElf_Ehdr header;

	return gelf_getehdr(elf, &header) ? header.e_machine : 0;
}

static inline bool elf_is_function(const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	return (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol->st_shndx != SHN_UNDEF;
}

struct elf_facts {
	struct perfnet_build_id id;	/* cut to 20 bytes */
	bool perf_finds_id;
	char linker_id[2 * LONGEST_LINKER_ID + 1];	/* as linked: in hex, and uncut */
	char link[NAME_MAX + 1];	/* the debug file's name */
	u32 link_crc;

	bool has_sections;
	bool has_symbols;
	bool has_statics;	/* strip -x and strip -K leave a table with none */
	bool is_generated;	/* it was made by elf_write_image() */
	bool has_code;		/* a separate debug file has none */
};

static inline bool elf_has_all_names(const struct elf_facts *facts)
{
	return facts->has_symbols && (facts->has_statics || !facts->has_code);
}

/* Whether @table has a function with @binding, which is one of STB_*, or -1 for any. */
bool elf_has_function(Elf_Scn *table, int binding);

/* Returns false unless @path is a regular ELF file. */
bool elf_inspect(const char *path, struct elf_facts *facts);

/*
 * elf_extract.c: returns the functions that a file names, also in forms that perf cannot read. The
 * names are stored in @texts.
 */
GArray *elf_extract_symbols(const char *path, GStringChunk *texts);

/*
 * elf_uprobe.c: returns the file offset in @program of each function called @function. The name is
 * looked up in the exports of @program, and in the symbol table of the file @names.
 */
GArray *elf_function_offsets(const char *program, const char *names, const char *function,
			     GError **error);

/* elf_uprobe.c: whether a kernel on @machine can safely put a probe at @offset in @program. */
bool elf_may_probe(const char *program, const char *names, u64 offset, const char *machine,
		   GError **error);

#endif
