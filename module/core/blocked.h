/* SPDX-License-Identifier: GPL-2.0 */
/* The stacks of tasks that are off the CPU, and so give no samples. */
#ifndef PERFNET_CORE_BLOCKED_H
#define PERFNET_CORE_BLOCKED_H

#include "core/request.h"
#include "lib/stepper.h"

#define PERFNET_BLOCKED_SPAN	(32 << 10)

struct perfnet_blocked_task {
	char state;			/* 0 if there is no such task */
	struct perfnet_dump dump;	/* its ip, sp, regs and abi; all zeros for no user half */
	u64 regs[PERFNET_NR_REGS];
	u32 len;			/* of ->stack, which starts at the address below */
	u64 stack[PERFNET_BLOCKED_SPAN / sizeof(u64)];
};

static inline u64 perfnet_blocked_stack_start(const struct perfnet_dump *dump)
{
	return dump->sp & ~((u64)PERFNET_DUMP_GROUP * perfnet_abis[dump->abi].word - 1);
}

int perfnet_serve_blocked(struct perfnet_request *req);

#endif
