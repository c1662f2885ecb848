/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of a file in the cache, chosen and spelt as perf report has them. */
#ifndef PERFNET_SYMBOLS_SYMTAB_H
#define PERFNET_SYMBOLS_SYMTAB_H

#include "symbols/build_id.h"

/* Never NULL. If the host lacks the file, the table is empty. @path is the target's. */
struct symtab *symtab_load(const struct perfnet_build_id *id, const char *path);
void symtab_free(struct symtab *symtab);

bool symtab_has_file(const struct symtab *symtab);

/* The function at @offset in the file, or NULL. It is a name of symtab_intern(). */
GRefString *symtab_function(struct symtab *symtab, u64 offset);

/* The address of a function called @name, as it is in the table, that has @size bytes or more. */
bool symtab_find(const struct symtab *symtab, const char *name, u64 size, u64 *address);

/* Returns a reference to the one escaped copy of @name, so that equal names are one pointer. */
GRefString *symtab_intern(const char *name);

#endif
