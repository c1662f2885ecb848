/* SPDX-License-Identifier: GPL-2.0 */
/* Reading ELF files, and writing the small ones that only carry names. */
#ifndef PERFNET_SYMBOLS_ELF_H
#define PERFNET_SYMBOLS_ELF_H

#include "symbols/lines.h"

struct elf_facts {
	struct perfnet_build_id id;
	bool is_64bit;
	bool has_symbols;
	bool has_exports;	/* functions in .dynsym, which stripping leaves */
	bool has_code;		/* a separate debug file has none */
};

/* False unless @path is a regular ELF file. */
bool elf_inspect(const char *path, struct elf_facts *facts);

/* The file offset of a function that @program exports, or that the file @names names. */
bool elf_function_offset(const char *program, const char *names, const char *function,
			 u64 *offset, GError **error);

/* With @module, offsets count from the start of its text; else they are file offsets. */
bool elf_write_symbols(int fd, const struct perfnet_build_id *id, const char *machine, bool module,
		       const GArray *symbols, GError **error);

/* perf uses a cached file only if it has the id, so one without gets a note added. */
bool elf_add_id(int fd, const struct perfnet_build_id *id, GError **error);

/*
 * For a static program, perf takes file offsets from the separate debug file,
 * where objcopy has changed them, and prints wrong names. This puts them back.
 */
bool elf_copy_segments(int fd, const char *program, GError **error);

#endif
