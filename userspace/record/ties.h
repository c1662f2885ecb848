/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A backward ring gives its newest record first. perf sorts by time, but keeps
 * the file's order within a tick of the clock, so those records are turned round.
 */
#ifndef PERFNET_RECORD_TIES_H
#define PERFNET_RECORD_TIES_H

#include "data/output.h"

struct ties {
	u8 *buffer;		/* fills from its end; made when first needed */
	size_t len;
	u64 time;
};

/* Holds a copy of @record until one of another time comes, or ties_flush(). */
void ties_add(struct ties *ties, struct output *output, u64 time, const void *record, size_t len);
void ties_flush(struct ties *ties, struct output *output);
void ties_clear(struct ties *ties);

#endif
