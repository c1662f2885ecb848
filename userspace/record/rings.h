/* SPDX-License-Identifier: GPL-2.0 */
/* Which rings a recording has on each CPU, and how large they are. */
#ifndef PERFNET_RECORD_RINGS_H
#define PERFNET_RECORD_RINGS_H

#include "target/target.h"

struct rings {
	u64 size;			/* of a ring for samples */
	u64 largest;			/* that the target has the memory for */
	u64 sizes[PERFNET_RING_KINDS];	/* 0 for a kind that is not used */
};

/* Sizes the rings as they are when the kernel writes all samples. */
void rings_init(struct rings *rings, struct target *target, const struct options *options);

/* Chooses each event's writer. If any gets the module's, this asks @target for other rings. */
bool rings_add_compact(struct rings *rings, struct target *target, const struct options *options,
		       struct plan *plan, GError **error);

#endif
