/* SPDX-License-Identifier: GPL-2.0 */
/* What a signal handler returns to on ARM and RISC-V. Its CFI, if any, has no registers. */
#ifndef PERFNET_UNWIND_SIGRETURN_H
#define PERFNET_UNWIND_SIGRETURN_H

#include "unwind/rows.h"

/* Returns the offset of the first such code, and sets its *@size and *@rule. @len if none. */
size_t sigreturn_find(const struct rows *rows, const u8 *code, size_t len, size_t *size,
		      struct perfnet_unwind_rule *rule);

#endif
