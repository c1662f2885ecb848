/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf reads JIT names only from the host's /tmp, where the target's pids mean
 * nothing. So they go into the cache, as ELF files that hold only names.
 */
#ifndef PERFNET_SYMBOLS_JIT_H
#define PERFNET_SYMBOLS_JIT_H

#include "symbols/cache.h"

/* Of a perf-PID.map in @path. @ambiguous counts the entries that had to be left out. */
bool jit_cache_map(const char *path, const struct perfnet_build_id *id, const char *name,
		   const char *machine, unsigned int *ambiguous, GError **error);

/* Of one function at offset 0, as a marker announces it. */
struct perfnet_build_id jit_function_id(const char *function, u64 size);
char *jit_function_path(const struct perfnet_build_id *id);
bool jit_cache_function(const char *function, u64 size, const char *machine, GError **error);

#endif
