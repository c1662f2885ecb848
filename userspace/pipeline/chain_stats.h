/* SPDX-License-Identifier: GPL-2.0 */
/* How many of an output's call chains are whole, and why the others are not. */
#ifndef PERFNET_PIPELINE_CHAIN_STATS_H
#define PERFNET_PIPELINE_CHAIN_STATS_H

#include <perfnet/unwind.h>

#include "util/io.h"

/* The ends that only the host finds, after those of enum perfnet_stack_end. */
enum {
	END_NO_FILE = PERFNET_NR_ENDS,
	END_REMAPPED,
	END_NOT_TAKEN,
	NR_ENDS
};

struct chain_stats {
	struct chain_end {
		u64 count;
		u64 lead;	/* of ->file over all other files together */
		char file[128];
	} ends[NR_ENDS];
	u64 dumps;		/* that the host has stepped through */

	/* Of the chains by frame pointers that have a user half. */
	u64 by_fp, by_fp_short;
};

/* @file names the code that the chain ends in, or is NULL. */
void chain_stats_add(struct chain_stats *stats, int end, const char *file);
void chain_stats_print(const struct chain_stats *stats);

/* A function, main and the C library's caller of that are the least that a whole chain has. */
static inline void chain_stats_add_by_fp(struct chain_stats *stats, u64 user_frames)
{
	stats->by_fp++;
	stats->by_fp_short += user_frames < 3;
}

#endif
