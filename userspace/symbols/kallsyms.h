/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's own symbols. An entry has them twice: as "kallsyms" for Hotspot
 * and the live log, and as "elf", without which perf 7 takes the host's.
 */
#ifndef PERFNET_SYMBOLS_KALLSYMS_H
#define PERFNET_SYMBOLS_KALLSYMS_H

#include "link/target.h"
#include "symbols/build_id.h"

/* The name that they have for the start of the text. */
const char *kallsyms_ref_symbol(const char *machine);

/* Fetches them unless they are cached. */
bool kallsyms_fetch(struct target *target, const struct perfnet_build_id *id, u64 *text_size,
		    GError **error);

/* Makes the "elf" part of an entry that perfnet has made. Does nothing to any other. */
bool kallsyms_add_elf(const struct perfnet_build_id *id, GError **error);

#endif
