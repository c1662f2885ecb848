/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's own symbols. A cache entry has them twice: as "kallsyms" for Hotspot and the live
 * log, and as "elf", without which perf 7 uses the host's symbols.
 */
#ifndef PERFNET_SYMBOLS_KALLSYMS_H
#define PERFNET_SYMBOLS_KALLSYMS_H

#include "symbols/build_id.h"
#include "target/target.h"

/* Returns the name of the symbol at the start of the kernel's text. */
const char *kallsyms_ref_symbol(const char *machine);

/* Fetches the symbols unless they are cached. */
bool kallsyms_fetch(struct target *target, const struct perfnet_build_id *id, u64 *text_size,
		    GError **error);

/*
 * Makes the "elf" part from the "kallsyms" part, but only if perfnet wrote that. @machine is NULL
 * for an entry of the cache's first version, which knew only x86-64 and arm64.
 */
bool kallsyms_add_elf(const struct perfnet_build_id *id, const char *machine, GError **error);

#endif
