/* SPDX-License-Identifier: GPL-2.0 */
/* One of perf's rings. Its bytes stay until the host acks them, so that a cut link can resume. */
#ifndef PERFNET_MINI_RECORD_RING_H
#define PERFNET_MINI_RECORD_RING_H

#include "mini/link/conn.h"
#include "lib/span.h"

struct ring {
	struct ring *next;
	u32 number;
	int fd;			/* of a dummy event, so that the others may come and go */
	struct perf_event_mmap_page *control;
	const u8 *data;
	struct perfnet_span span;
	struct perfnet_buffer aliases;

	/* A backward ring is sent in snapshots. */
	bool paused;
	u64 last_head;
	u64 bias;		/* from a position to its place in the ring */
};

static inline bool ring_is_backward(const struct ring *ring)
{
	return ring->number >= PERFNET_MAX_CPUS;
}

int ring_new(u32 number, const struct perfnet_begin *begin, struct perfnet_request *req,
	     struct ring **ring);
void ring_free(struct ring *ring);

/* Reads the head. True if there is something to send. */
bool ring_look(struct ring *ring);
int ring_send(struct ring *ring, struct conn *conn);
int ring_ack(struct ring *ring, u64 pos);
u64 ring_fill(const struct ring *ring);

/* A snapshot: pause, perf_settle(), capture. The ack of its last byte ends the pause. */
void ring_set_paused(struct ring *ring, bool paused);
void ring_capture(struct ring *ring);

#endif
