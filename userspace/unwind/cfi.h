/* SPDX-License-Identifier: GPL-2.0 */
/* Rows from DWARF's call frame information, which libdw interprets. */
#ifndef PERFNET_UNWIND_CFI_H
#define PERFNET_UNWIND_CFI_H

#include <elfutils/libdw.h>

#include "unwind/rows.h"

/* Returns how far the code from @address on has the same @rule; @address if @cfi has none. */
u64 cfi_rule_at(const struct rows *rows, Dwarf_CFI *cfi, u64 address,
		struct perfnet_unwind_rule *rule);

#endif
