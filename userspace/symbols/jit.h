/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf reads JIT names only from the host's /tmp, where the target's pids mean
 * nothing. So they go into the cache, as ELF files that hold only names.
 */
#ifndef PERFNET_SYMBOLS_JIT_H
#define PERFNET_SYMBOLS_JIT_H

#include "symbols/cache.h"
#include "symbols/symbol_list.h"

#define LARGEST_JIT_MAP	(256 << 20)

/* Parses a perf-PID.map into sorted symbols that do not overlap. Names point into @text. */
GArray *jit_parse_map(char *text, u32 pid, bool is_quiet);

/* Adds those of @inherited that overlap none of @own, which may be NULL. Returns the result. */
GArray *jit_add_inherited(GArray *own, const GArray *inherited);

/* The first of @symbols, which are sorted and do not overlap, to cover some of that range. */
const struct symbol *jit_find(const GArray *symbols, u64 start, u64 size);

bool jit_cache_symbols(const GArray *symbols, const struct perfnet_build_id *id, const char *name,
		       const char *machine, GError **error);

/* A function that a marker announces gets a file of its own, in which it lies at offset 0. */
struct perfnet_build_id jit_function_id(const char *function, u64 size);
char *jit_function_path(const struct perfnet_build_id *id);
bool jit_cache_function(const char *function, u64 size, const char *machine, GError **error);

#endif
