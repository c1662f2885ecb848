/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf's build-id cache: NAME/ID/PART, and a link to NAME/ID in .build-id.
 * A part appears whole or not at all. Nothing from a target replaces one, but for
 * a table of names that we made.
 */
#ifndef PERFNET_SYMBOLS_CACHE_H
#define PERFNET_SYMBOLS_CACHE_H

#include "symbols/build_id.h"

#define KERNEL_NAME	"[kernel.kallsyms]"
#define VDSO_NAME	"[vdso]"

/* @part is "elf", "debug", "vdso" or "kallsyms". Returns its path, or NULL. */
char *cache_find(const struct perfnet_build_id *id, const char *part);
bool cache_has(const struct perfnet_build_id *id, const char *part);

/* The NAME of an entry, or NULL. */
char *cache_name(const struct perfnet_build_id *id);

/* Of anything in the cache's folder. */
char *cache_path(const char *name);

/* A file being written. Unless it is committed, it leaves nothing behind. */
struct draft {
	int fd;
	char *path;
};

#define DRAFT_INIT	{ -1, NULL }

bool draft_open(struct draft *temp, GError **error);
bool draft_write(struct draft *temp, const void *data, size_t len, GError **error);
bool draft_copy(struct draft *temp, const char *path, GError **error);
void draft_clear(struct draft *temp);

#define auto_draft	__attribute((cleanup(draft_clear))) struct draft

/* @name comes from the target, and may be anything. */
bool cache_commit(struct draft *temp, const struct perfnet_build_id *id, const char *name,
		  const char *part, GError **error);
bool cache_replace(struct draft *temp, const char *path, GError **error);

/* Commits, or replaces the part if the entry has it. */
bool cache_overwrite(struct draft *temp, const struct perfnet_build_id *id, const char *name,
		     const char *part, GError **error);

/* Writes and commits a file that carries names. */
struct image;
bool cache_add_image(const struct image *image, const struct perfnet_build_id *id,
		     const char *name, const char *part, GError **error);

/* cache_upgrade.c: entries of older versions that give wrong names. */
void cache_mend(void);

#endif
