/* SPDX-License-Identifier: GPL-2.0 */
/* Rules from ARM's tables for exceptions. They hold only where a function makes a call. */
#ifndef PERFNET_UNWIND_EXIDX_H
#define PERFNET_UNWIND_EXIDX_H

#include <gelf.h>

#include "unwind/rows.h"

/* NULL if the file has none. It points into @elf. */
struct exidx *exidx_new(Elf *elf);
void exidx_free(struct exidx *exidx);

/* Addresses must not go down. */
bool exidx_rule_at(struct exidx *exidx, u64 address, struct perfnet_unwind_rule *rule);

#endif
