/* SPDX-License-Identifier: GPL-2.0 */
/* Generates ELF files that carry symbols, and adjusts other ELF files for perf's cache. */
#ifndef PERFNET_SYMBOLS_ELF_WRITE_H
#define PERFNET_SYMBOLS_ELF_WRITE_H

#include "symbols/elf.h"

/* An image's code starts here, both as a file offset and as an address. */
#define IMAGE_CODE_START	4096

struct elf_image {
	u16 type;		/* ET_EXEC for the kernel, ET_REL for a module, else ET_DYN */
	const char *machine;	/* as from uname -m; NULL if unknown */
	const GArray *symbols;

	/* Without these two, symbols' addresses are file offsets, or offsets in a module's text. */
	u64 address;		/* of the kernel's text */
	const char *program;	/* the path of the program that the symbols belong to */

	const GByteArray *code;	/* or NULL */
};

/* elf_write_finish() writes the file if @ok, and frees @elf either way. */
Elf *elf_write_begin(int fd, Elf_Cmd command);
bool elf_write_finish(Elf *elf, bool ok, GError **error);

bool elf_write_image(int fd, const struct perfnet_build_id *id, const struct elf_image *image,
		     GError **error);

/* perf uses a cached file only if it carries its id, so this adds a note and hides any other. */
bool elf_set_id(int fd, const struct perfnet_build_id *id, GError **error);

/* perf cannot read a symbol table if it or its string table is compressed. */
bool elf_unpack_symbols(int fd, GError **error);

/* elf_boards.c: hides what would make perf give wrong names in a file for ARM or RISC-V. */
bool elf_hide_traps(int fd, GError **error);

/*
 * For a static program, perf takes file offsets from the separate debug file,
 * where objcopy has changed them, and prints wrong names. This puts them back.
 */
bool elf_copy_segments(int fd, const char *program, GError **error);

/* Sets the file offset of a module's .text to 0, since perf allows for it only in the first map. */
bool elf_zero_text_offset(int fd, GError **error);

#endif
