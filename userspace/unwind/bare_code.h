/* SPDX-License-Identifier: GPL-2.0 */
/* Rows for code that has no unwind information. */
#ifndef PERFNET_UNWIND_BARE_CODE_H
#define PERFNET_UNWIND_BARE_CODE_H

#include "unwind/rows.h"

/* @code has the @len bytes from @address on. Padding gets no row. */
void bare_code_add(struct rows *rows, u64 address, const u8 *code, size_t len);

#endif
