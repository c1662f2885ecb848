/* SPDX-License-Identifier: GPL-2.0 */
/* Files that the host has, or can get without the target. */
#ifndef PERFNET_SYMBOLS_LOCAL_H
#define PERFNET_SYMBOLS_LOCAL_H

#include "symbols/elf.h"

/* Indexes a --symfs tree. Slow, so it is done before any target waits for us. */
bool local_index(const char *symfs, GError **error);

/* The best file with that id and its code, which the target knows as @name; or NULL. */
char *local_program(const struct perfnet_build_id *id, const char *name);

/* One with symbols, from the --symfs tree or with @far from debuginfod too; or NULL. */
char *local_symbols(const struct perfnet_build_id *id, bool far);

/* Whether perf finds symbols under /usr/lib/debug by itself. */
bool local_debug_file_exists(const struct perfnet_build_id *id);

/* Whether the id is that of the host's running kernel or its vDSO. */
bool local_kernel_has(const struct perfnet_build_id *id);
const void *local_vdso(const struct perfnet_build_id *id, size_t *len);

#endif
