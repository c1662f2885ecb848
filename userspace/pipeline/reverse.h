/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A backward ring gives its newest record first. perf sorts by time, but keeps
 * the file's order within a tick of the clock, so those records are turned round.
 */
#ifndef PERFNET_PIPELINE_REVERSE_H
#define PERFNET_PIPELINE_REVERSE_H

#include "pipeline/consumer.h"

struct reverser {
	u8 *buffer;		/* fills from its end; made when first needed */
	size_t len;
	u64 time;
};

/* Holds a copy of @record until one of another time comes, or reverser_flush(). */
void reverser_add(struct reverser *reverser, struct consumer *consumer, u64 time,
		  const void *record, size_t len);
void reverser_flush(struct reverser *reverser, struct consumer *consumer);
void reverser_clear(struct reverser *reverser);

#endif
