/* SPDX-License-Identifier: GPL-2.0 */
/* Files that the host has, or can get without the target. */
#ifndef PERFNET_SYMBOLS_LOCAL_H
#define PERFNET_SYMBOLS_LOCAL_H

#include "symbols/fingerprint.h"

/* Indexes a --symfs tree. Slow, so it is done before any target waits for us. */
bool local_index(const char *symfs, GError **error);

/* In these, @name is the file's path on the target, and @print is of the file there. */

/* Whether the host has any file with that id. */
bool local_knows(const struct perfnet_build_id *id, const char *name);

/* Whether all that perf would take for that id is the same program. */
bool local_agrees(const struct perfnet_build_id *id, const char *name,
		  const struct fingerprint *print);

/* The best copy of the program with its code, or NULL. */
char *local_program(const struct perfnet_build_id *id, const char *name,
		    const struct fingerprint *print);

/* Whether there is such a copy, and symbols for it. */
bool local_has_names(const struct perfnet_build_id *id, const char *name,
		     const struct fingerprint *print);

/* The paths of files that may have the symbols of @program. */
GPtrArray *local_debug_files(const char *program);
char *local_ask_debuginfod(const char *program);

/* The file under /usr/lib/debug that perf finds by itself, or NULL. */
char *local_debug_file(const struct perfnet_build_id *id);
bool local_debug_file_exists(const struct perfnet_build_id *id);

/* Whether the id is that of the host's running kernel or its vDSO. */
bool local_kernel_has(const struct perfnet_build_id *id);
const void *local_vdso(const struct perfnet_build_id *id, size_t *len);

#endif
