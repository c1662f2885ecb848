/* SPDX-License-Identifier: GPL-2.0 */
/* Rows for Go code, which has no .eh_frame. Its runtime's own table gives each frame's size. */
#ifndef PERFNET_UNWIND_GO_H
#define PERFNET_UNWIND_GO_H

#include "symbols/go_table.h"
#include "unwind/rows.h"

/* Adds the rows of @function that lie below @limit. */
void go_add(struct rows *rows, const struct go_function *function, u64 limit);

#endif
