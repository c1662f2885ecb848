/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One account of all that perfnet takes from the target, for every recording.
 *
 * perf allocates events and rings so that it would sooner wake the OOM killer than
 * fail. So memory is charged before it is taken. perfnet may have a quarter of the
 * target's memory, and half of what would be available without perfnet. What the
 * workload makes it keep later must fit the quarter, and half of what is left then.
 */
#ifndef PERFNET_CORE_ACCOUNT_H
#define PERFNET_CORE_ACCOUNT_H

#include "core/request.h"

enum perfnet_cost {
	PERFNET_COST_RINGS,
	PERFNET_COST_EVENTS,
	PERFNET_COST_FILES,
	PERFNET_COST_BUFFERS,
	PERFNET_COST_LOADER,
	PERFNET_COST_UNWINDING,
	PERFNET_COST_TABLES,
	PERFNET_COST_DISK,	/* this one is no memory, and core/pinned.c bounds it */
	PERFNET_NR_COSTS
};

/* A recording's buffers for requests, replies, the walk and -p. */
#define PERFNET_RECORDING_BYTES	(1 << 20)

/* Before memory is taken. A refusal is -ENOMEM, with a sentence that names the remedy. */
int perfnet_account_charge(enum perfnet_cost cost, u64 bytes, struct perfnet_request *req);
void perfnet_account_refund(enum perfnet_cost cost, u64 bytes);

/* Around the freeing of a recording. Meanwhile a charge that does not fit waits a little. */
void perfnet_account_expect_refunds(bool expect);

/* For what is taken already: replaces the charge of *@charged by one of @bytes. */
void perfnet_account_settle(enum perfnet_cost cost, u64 *charged, u64 bytes);

/* Whether settling so would stay within the limits. The module may call this in any context. */
bool perfnet_account_may_keep(u64 charged, u64 bytes);

void perfnet_account_show(struct perfnet_buffer *out);

#endif
