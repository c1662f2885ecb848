/* SPDX-License-Identifier: GPL-2.0 */
/* All the rings of a recording. */
#ifndef PERFNET_MINI_RECORD_STREAM_H
#define PERFNET_MINI_RECORD_STREAM_H

#include "mini/record/ring.h"

struct stream {
	struct perfnet_begin begin;
	int wakeups;			/* an epoll set of the forward rings */
	struct ring *first, **last;
	struct perfnet_buffer round;
	u64 snapshot;			/* the number of the latest */
	struct ring *by_number[2 * PERFNET_MAX_CPUS];
};

/* @stream is all zeros before. */
int stream_init(struct stream *stream, const struct perfnet_begin *begin);
void stream_free(struct stream *stream);

/* Makes the ring if need be. NULL, with no error, if the recording has none of that kind. */
int stream_ring(struct stream *stream, int cpu, bool backward, struct perfnet_request *req,
		struct ring **ring);

/* A pass. The first returns the largest share of a ring that is to be sent, in 1 to 100, or 0. */
unsigned int stream_look(struct stream *stream);
int stream_send(struct stream *stream, struct conn *conn, u64 time, bool more);

/* 1 if space was freed, or -ERANGE. */
int stream_ack(struct stream *stream, struct perfnet_reader *positions);
void stream_rewind(struct stream *stream);
int stream_snapshot(struct stream *stream, struct perfnet_request *req);
void stream_show(const struct stream *stream, struct perfnet_buffer *out);

#endif
