/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rules from ARM's code itself. Compilers give C no unwind tables there, Thumb code has no chain
 * of frame pointers, and .ARM.exidx is wrong in a prologue, an epilogue or an early return.
 */
#ifndef PERFNET_UNWIND_ARM_FLOW_H
#define PERFNET_UNWIND_ARM_FLOW_H

#include <gelf.h>

#include "unwind/rows.h"

/* @debug may be NULL. Another thread may set *@give_up. */
struct arm_flow *arm_flow_new(Elf *elf, Elf *debug, const gint *give_up);
void arm_flow_free(struct arm_flow *flow);

/* As cfi_rule_at(). */
u64 arm_flow_rule_at(const struct arm_flow *flow, u64 address, struct perfnet_unwind_rule *rule);

#endif
