/* SPDX-License-Identifier: GPL-2.0 */
/* How much of a file's code its symbols cover. */
#ifndef PERFNET_SYMBOLS_ELF_COVERAGE_H
#define PERFNET_SYMBOLS_ELF_COVERAGE_H

#include "symbols/elf.h"

/*
 * Returns the share of the samples that neither file has a name for. @samples_at has the number of
 * samples at each offset in @program. @samples_at and @debug may be NULL.
 */
double elf_unnamed_share(const char *program, const char *debug, GHashTable *samples_at);

bool elf_has_unsized_symbol(const char *path);

/* Gives each symbol a size. @drop_table also hides .symtab, which leaves only the exports. */
bool elf_size_symbols(int fd, bool drop_table, GError **error);

#endif
