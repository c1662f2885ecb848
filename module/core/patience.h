/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How long an ending session waits for its host. A slow link is not a stopped host, so what drains
 * from the socket is progress. But the end must come, whatever the host does.
 */
#ifndef PERFNET_CORE_PATIENCE_H
#define PERFNET_CORE_PATIENCE_H

#include "core/os.h"

struct perfnet_patience {
	u64 idle_ms;		/* of waiting, since the host last made progress */
	bool begun;
	u64 began;		/* the time of the first wait */
	u64 spent_ms;		/* from then to the end of the last, whatever was done between */
	u64 link_ms;		/* the part of that which the link needed for its bytes */
	u64 credited_ms;	/* @spent_ms when bytes last drained */
};

/* How much longer the session may wait, as things are. */
u64 perfnet_patience_left(const struct perfnet_patience *patience);

/* Counts a wait from @start until now. @drained bytes have left the socket since the last. */
void perfnet_patience_count(struct perfnet_patience *patience, u64 start, u64 drained);

/* Says why the host was given up. @queued is what the last socket still held. */
void perfnet_patience_explain(const struct perfnet_patience *patience, u64 queued, char *why,
			      size_t size);

#endif
