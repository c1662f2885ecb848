/* SPDX-License-Identifier: GPL-2.0 */
/* A recording's rings: passes over them, and the host's acks. */
#ifndef PERFNET_CORE_STREAM_H
#define PERFNET_CORE_STREAM_H

#include "core/array.h"
#include "core/ring.h"

struct perfnet_stream {
	struct perfnet_ring_config config;
	u32 pages[PERFNET_RING_KINDS];	/* 0 if there are no rings of that kind */
	struct perfnet_array rings;	/* in the order of their making */
	struct perfnet_array by_cpu[PERFNET_RING_KINDS];	/* with NULL for none */
	struct perfnet_buffer round;
	u64 snapshot;			/* the number of the last one */
	bool tallies;			/* see ring_loss.h */
	u64 paused_at;			/* the last time that a tally found a ring paused */
	bool ack_was_late;		/* an ack left a ring a quarter full */
	bool busy;			/* the last pass found a tenth of a ring to send */
};

void perfnet_stream_free(struct perfnet_stream *stream);

/* Made on first use, so a CPU that stays offline costs nothing. NULL if there is no such kind. */
struct perfnet_ring *perfnet_stream_ring(struct perfnet_stream *stream, int cpu, u32 kind,
					 struct perfnet_request *req);

/* A pass takes every head, which tells whether anything is new, and then sends up to them. */
bool perfnet_stream_take_heads(struct perfnet_stream *stream);
int perfnet_stream_send(struct perfnet_stream *stream, struct perfnet_conn *conn, u64 time,
			bool more);

/* True if a ring is a quarter full. */
bool perfnet_stream_filling(const struct perfnet_stream *stream);

/* Returns 1 if a tail moved, 0 if none did, or -ERANGE. */
int perfnet_stream_ack(struct perfnet_stream *stream, struct perfnet_reader *positions);

/* Has all that was sent and not acked sent again, since it went with the old connection. */
void perfnet_stream_rewind(struct perfnet_stream *stream);

/* Has the next pass send the backward rings. -EBUSY until the last snapshot is acked. */
int perfnet_stream_snapshot(struct perfnet_stream *stream, u64 number);
void perfnet_stream_show(const struct perfnet_stream *stream, struct perfnet_buffer *out);

#endif
