/* SPDX-License-Identifier: GPL-2.0 */
/* Reading ELF files that anyone may have written. */
#ifndef PERFNET_SYMBOLS_ELF_H
#define PERFNET_SYMBOLS_ELF_H

#include <gelf.h>

#include "symbols/symbol_list.h"

/* What a build-id note becomes in a cached copy that has been given another id. */
#define NT_FORMER_BUILD_ID	0x70666e74

/* An empty section that marks such a copy. */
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

static inline bool elf_is_function(const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	return (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol->st_shndx != SHN_UNDEF;
}

struct elf_facts {
	struct perfnet_build_id id;	/* a longer one is cut */
	bool perf_finds_id;
	char linker_id[2 * LONGEST_LINKER_ID + 1];	/* whole, and before any was given */
	char link[NAME_MAX + 1];	/* the debug file's name */
	u32 link_crc;

	bool has_sections;
	bool has_symbols;
	bool has_statics;	/* strip -x and strip -K leave a table with none */
	bool is_generated;	/* by elf_write_image() */
	bool has_code;		/* a separate debug file has none */
};

static inline bool elf_has_all_names(const struct elf_facts *facts)
{
	return facts->has_symbols && (facts->has_statics || !facts->has_code);
}

/* With @binding, one of STB_*; with -1, any. */
bool elf_has_function(Elf_Scn *table, int binding);

/* False unless @path is a regular ELF file. */
bool elf_inspect(const char *path, struct elf_facts *facts);

/*
 * elf_extract.c: the functions that a file names, also in forms that perf cannot
 * read. Their names lie in @texts.
 */
GArray *elf_extract_symbols(const char *path, GStringChunk *texts);

/*
 * elf_uprobe.c: the file offsets in @program of all that is called @function
 * there, or in the file @names.
 */
GArray *elf_function_offsets(const char *program, const char *names, const char *function,
			     GError **error);

#endif
