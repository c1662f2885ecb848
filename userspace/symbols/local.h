/* SPDX-License-Identifier: GPL-2.0 */
/* Files that the host has, or can get without the target. */
#ifndef PERFNET_SYMBOLS_LOCAL_H
#define PERFNET_SYMBOLS_LOCAL_H

#include "symbols/fingerprint.h"

/* Indexes a --symfs tree. Slow, so it is done before any target waits for us. */
bool local_index(const char *symfs, GError **error);

/* Below, @name is the file's path on the target, and @print is that file's fingerprint. */

/* Whether the host has any file with that id. */
bool local_knows(const struct perfnet_build_id *id, const char *name);

/* Whether every file of the host's that perf would use for that id is the same program. */
bool local_agrees(const struct perfnet_build_id *id, const char *name,
		  const struct fingerprint *print);

/* Returns the path of the host's best copy of the program that has its code, or NULL. */
char *local_program(const struct perfnet_build_id *id, const char *name,
		    const struct fingerprint *print);

/* Whether the host has a copy with the code, and symbols for it. */
bool local_has_names(const struct perfnet_build_id *id, const char *name,
		     const struct fingerprint *print);

/* These return the paths of files that may have the symbols of @program. */
GPtrArray *local_debug_files(const char *program);
char *local_ask_debuginfod(const char *program);

/* Returns the file under /usr/lib/debug that perf finds by itself, or NULL. */
char *local_debug_file(const struct perfnet_build_id *id);
bool local_debug_file_exists(const struct perfnet_build_id *id);

/* Whether the id is that of the host's running kernel or its vDSO. */
bool local_kernel_has(const struct perfnet_build_id *id);
const void *local_vdso(const struct perfnet_build_id *id, size_t *len);

#endif
