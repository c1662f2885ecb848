/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Converts between the recording's clock and two other clocks of the target: the wall clock, which
 * stamps files, and CLOCK_MONOTONIC, which stamps the records of a jitdump.
 */
#ifndef PERFNET_SYMBOLS_CLOCKS_H
#define PERFNET_SYMBOLS_CLOCKS_H

#include "target/target.h"

struct clocks {
	struct target *target;
	GArray *readings;
	u64 next_due;		/* when to read them next, by the host's clock */
};

void clocks_init(struct clocks *clocks, struct target *target);
void clocks_clear(struct clocks *clocks);

/* The clocks drift apart, so they are read again and again. */
bool clocks_read(struct clocks *clocks, GError **error);

static inline bool clocks_are_due(const struct clocks *clocks)
{
	return now_ns() >= clocks->next_due;
}

u64 clocks_to_wall(const struct clocks *clocks, u64 time);

/* Returns false for a time that has not come yet, since that must be from another clock. */
bool clocks_from_monotonic(const struct clocks *clocks, u64 monotonic, u64 *time);

#endif
