/* SPDX-License-Identifier: GPL-2.0 */
/* When events go on and off: at the times of -D, and at the orders that --control reads. */
#ifndef PERFNET_MEASURE_CONTROL_H
#define PERFNET_MEASURE_CONTROL_H

#include "target/target.h"

/* @event is the name of one, or NULL for all. */
typedef bool switch_fn(void *data, const char *event, bool on, GError **error);

struct control {
	const struct options *options;
	switch_fn *switch_events;
	void *data;
	bool is_stopped;	/* by an order */

	/* The rest is private. */
	int fd, ack_fd;
	char order[256];
	size_t len;
	const struct plan *plan;
	u64 started;
	u32 next;		/* of the times of -D */
};

/* Sets all of @control. control_close() is needed after a failure too. */
bool control_open(struct control *control, const struct target *target,
		  const struct options *options, switch_fn *switch_events, void *data,
		  GError **error);
void control_close(struct control *control);

/* The workload has just started. */
void control_start(struct control *control, const struct plan *plan, u64 now);

/* Does what is due. */
bool control_poll(struct control *control, GError **error);

/* How long the caller may wait before it calls that again. */
int control_timeout_ms(const struct control *control);

#endif
