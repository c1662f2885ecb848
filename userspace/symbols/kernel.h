/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel and its modules. The kernel's symbols are cached under an id made
 * from its build-id and its address in this boot, and each module's under an
 * id made from its symbols, so one entry never has to stand for two layouts.
 */
#ifndef PERFNET_SYMBOLS_KERNEL_H
#define PERFNET_SYMBOLS_KERNEL_H

#include "data/layout.h"
#include "link/target.h"
#include "symbols/id.h"

struct kernel {
	struct target *target;
	bool fetching;
	struct perfnet_build_id id;
	GHashTable *modules;	/* by serial */
	GHashTable *names;	/* the ids of the builds that have had each module's name */
	u64 epoch;		/* the target's, when the modules were listed */
};

/* Fetches kallsyms unless they are cached. */
struct kernel *kernel_new(struct target *target, bool fetching, GError **error);
void kernel_free(struct kernel *kernel);

bool kernel_is_stale(const struct kernel *kernel);

/* Lists the modules, and appends records for those that came or went. */
bool kernel_update(struct kernel *kernel, GByteArray *out, u64 sample_type, u64 event_id,
		   GError **error);

/* The maps that a file starts with, at time 0. */
void kernel_append_maps(const struct kernel *kernel, GByteArray *out, u64 sample_type,
			u64 event_id);
void kernel_append_module_ids(const struct kernel *kernel, GByteArray *out);

#endif
