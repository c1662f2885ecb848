/* SPDX-License-Identifier: GPL-2.0 */
/* The user's half of one sample's chain, as the host steps through its dump. */
#ifndef PERFNET_PIPELINE_USER_STACK_H
#define PERFNET_PIPELINE_USER_STACK_H

#include "data/layout.h"
#include "pipeline/chain_stats.h"
#include "pipeline/tasks.h"
#include "unwind/dump.h"
#include "unwind/tables.h"

/* In place of an end: a table is pending. */
#define MUST_WAIT	(-1)

struct user_stack {
	struct tables *tables;	/* the owner sets this once */
	const struct tasks *tasks;
	const struct sample *sample;
	const struct map *map;	/* of the last frame that had one */
	u32 nr_frames, depth;
	u64 frames[PERFNET_UNWIND_MAX_DEPTH];
	struct dump dump;
};

void user_stack_begin(struct user_stack *stack, const struct tasks *tasks,
		      const struct sample *sample, u32 depth);

/* The map of the code at @address, or NULL. */
const struct map *user_stack_map(struct user_stack *stack, u64 address);

/* Adds the frames of ->dump, and returns why they end. @end is what reading that has given. */
int user_stack_step(struct user_stack *stack, int end, bool may_wait);

#endif
