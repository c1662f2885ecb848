/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf's build-id cache: NAME/ID/PART, and a link to NAME/ID in .build-id.
 * A part appears whole or not at all, and is never replaced.
 */
#ifndef PERFNET_SYMBOLS_CACHE_H
#define PERFNET_SYMBOLS_CACHE_H

#include "symbols/id.h"

#define KERNEL_NAME	"[kernel.kallsyms]"
#define VDSO_NAME	"[vdso]"

/* @part is "elf", "debug", "vdso" or "kallsyms". Returns its path, or NULL. */
char *cache_find(const struct perfnet_build_id *id, const char *part);
bool cache_has(const struct perfnet_build_id *id, const char *part);

/* A file being written. Unless it is committed, it leaves nothing behind. */
struct draft {
	int fd;
	char *path;
};

#define DRAFT_INIT	{ -1, NULL }

bool draft_open(struct draft *draft, GError **error);
bool draft_write(struct draft *draft, const void *data, size_t len, GError **error);
bool draft_copy(struct draft *draft, const char *path, GError **error);
void draft_clear(struct draft *draft);

#define auto_draft	__attribute((cleanup(draft_clear))) struct draft

/* @name comes from the target, and may be anything. */
bool cache_commit(struct draft *draft, const struct perfnet_build_id *id, const char *name,
		  const char *part, GError **error);

#endif
