/* SPDX-License-Identifier: GPL-2.0 */
/* A recording's rings, and passes over them. */
#ifndef PERFNET_RECORD_STREAM_H
#define PERFNET_RECORD_STREAM_H

#include <linux/xarray.h>

#include "record/ring.h"

struct perfnet_stream {
	struct perfnet_ring_setup forward, backward;
	struct list_head rings;
	struct xarray by_number;
	struct perfnet_buffer round;
	u64 snapshot;		/* the number of the last one */
	bool pressed;		/* a ring filled fast while it waited for an ack */
};

void perfnet_stream_init(struct perfnet_stream *stream, const struct perfnet_begin *begin,
			 struct perfnet_waker *waker);
void perfnet_stream_free(struct perfnet_stream *stream);

/* Made on first use, so a CPU that never comes online costs nothing. */
struct perfnet_ring *perfnet_stream_ring(struct perfnet_stream *stream, int cpu, bool backward,
					 struct perfnet_request *req);

/* A pass: take every head, then send up to them. Looking says if anything is new. */
bool perfnet_stream_look(struct perfnet_stream *stream);
int perfnet_stream_send(struct perfnet_stream *stream, struct perfnet_conn *conn, u64 time,
			bool more);

/* True if a ring is a quarter full. */
bool perfnet_stream_filling(struct perfnet_stream *stream);

/* 1 if a tail moved, 0 if none did, or -ERANGE. */
int perfnet_stream_ack(struct perfnet_stream *stream, struct perfnet_reader *positions);

/* What was sent and not acked went with the old connection. */
void perfnet_stream_rewind(struct perfnet_stream *stream);

int perfnet_stream_snapshot(struct perfnet_stream *stream, struct perfnet_request *req);
void perfnet_stream_show(struct perfnet_stream *stream, struct perfnet_buffer *out);

#endif
