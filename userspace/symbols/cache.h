/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf's build-id cache. An entry is the folder NAME/ID, with a link to it in .build-id, and each
 * file in it is called a part. A part appears whole or not at all. No file from a target replaces a
 * part, unless that part is a symbol table that perfnet generated.
 */
#ifndef PERFNET_SYMBOLS_CACHE_H
#define PERFNET_SYMBOLS_CACHE_H

#include "symbols/build_id.h"

#define KERNEL_NAME	"[kernel.kallsyms]"
#define VDSO_NAME	"[vdso]"

/* @part is "elf", "debug", "vdso" or "kallsyms". Returns its path, or NULL. */
char *cache_find(const struct perfnet_build_id *id, const char *part);
bool cache_has(const struct perfnet_build_id *id, const char *part);

/* Returns the NAME of the entry for @id, or NULL. */
char *cache_name(const struct perfnet_build_id *id);

/* Returns the path of @name within the cache's folder. */
char *cache_path(const char *name);

/* A temporary file in the cache's folder. It is deleted unless it gets committed. */
struct cache_temp {
	int fd;
	char *path;
};

#define CACHE_TEMP_INIT	{ -1, NULL }

bool cache_temp_open(struct cache_temp *temp, GError **error);
bool cache_temp_write(struct cache_temp *temp, const void *data, size_t len, GError **error);
bool cache_temp_copy(struct cache_temp *temp, const char *path, GError **error);
void cache_temp_clear(struct cache_temp *temp);

#define auto_cache_temp	__attribute((cleanup(cache_temp_clear))) struct cache_temp

/* Makes @temp a part, unless the entry has that part. @name comes from the target, unchecked. */
bool cache_commit(struct cache_temp *temp, const struct perfnet_build_id *id, const char *name,
		  const char *part, GError **error);
bool cache_replace(struct cache_temp *temp, const char *path, GError **error);

/* Like cache_commit(), but replaces the part if the entry has it. */
bool cache_overwrite(struct cache_temp *temp, const struct perfnet_build_id *id, const char *name,
		     const char *part, GError **error);

/* Generates an ELF file that carries symbols, and commits it. */
struct elf_image;
bool cache_add_image(const struct elf_image *image, const struct perfnet_build_id *id,
		     const char *name, const char *part, GError **error);

/* cache_upgrade.c: repairs the entries of older versions of perfnet that give wrong names. */
void cache_upgrade(void);

#endif
