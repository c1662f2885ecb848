/* SPDX-License-Identifier: GPL-2.0 */
/* Makes the unwind table of an ELF file that anyone may have written. */
#ifndef PERFNET_UNWIND_BUILD_H
#define PERFNET_UNWIND_BUILD_H

#include "util/io.h"

/* Whether the file has next to no unwind information, so that a debug file may have more. */
bool table_needs_debug_file(const char *program);

/*
 * @debug may be NULL. Another thread may set *@give_up, and the result is then NULL. A file that
 * is no program for a known machine gets a table with no rows.
 */
GBytes *table_build(const char *program, const char *debug, const gint *give_up);

#endif
