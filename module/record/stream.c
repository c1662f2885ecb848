// SPDX-License-Identifier: GPL-2.0
#include <linux/rcupdate.h>

#include "record/stream.h"

#define for_each_ring(ring, stream)	list_for_each_entry(ring, &(stream)->rings, node)

void perfnet_stream_init(struct perfnet_stream *stream, const struct perfnet_begin *begin,
			 struct perfnet_waker *waker)
{
	bool use_clockid = le32_to_cpu(begin->flags) & PERFNET_BEGIN_CLOCKID;

	INIT_LIST_HEAD(&stream->rings);
	xa_init(&stream->by_number);
	stream->forward = (struct perfnet_ring_setup) {
		.pages = le32_to_cpu(begin->ring_pages),
		.use_clockid = use_clockid,
		.clockid = use_clockid ? le32_to_cpu(begin->clockid) : 0,
		.waker = waker,
	};
	stream->backward = stream->forward;
	stream->backward.pages = le32_to_cpu(begin->backward_pages);
}

void perfnet_stream_free(struct perfnet_stream *stream)
{
	struct perfnet_ring *ring, *next;

	list_for_each_entry_safe(ring, next, &stream->rings, node)
		perfnet_ring_free(ring);
	xa_destroy(&stream->by_number);
	perfnet_buffer_free(&stream->round);
}

struct perfnet_ring *perfnet_stream_ring(struct perfnet_stream *stream, int cpu, bool backward,
					 struct perfnet_request *req)
{
	u32 number = cpu + (backward ? PERFNET_MAX_CPUS : 0);
	struct perfnet_ring *ring = xa_load(&stream->by_number, number);
	int err;

	if (ring)
		return ring;

	ring = perfnet_ring_new(number, backward ? &stream->backward : &stream->forward, req);
	if (IS_ERR(ring))
		return ring;
	err = xa_insert(&stream->by_number, number, ring, GFP_KERNEL);
	if (err) {
		perfnet_ring_free(ring);
		return ERR_PTR(err);
	}
	list_add_tail(&ring->node, &stream->rings);
	return ring;
}

bool perfnet_stream_look(struct perfnet_stream *stream)
{
	struct perfnet_ring *ring;
	bool fresh = false;

	for_each_ring(ring, stream)
		fresh |= perfnet_ring_look(ring);
	return fresh;
}

/* Each ring gets one turn a pass, so a flooding CPU cannot starve the others. */
int perfnet_stream_send(struct perfnet_stream *stream, struct perfnet_conn *conn, u64 time,
			bool more)
{
	struct perfnet_buffer *round = &stream->round;
	struct perfnet_ring *ring;
	int err;

	round->len = 0;
	round->error = 0;
	perfnet_put_le64(round, time);

	/* A stalled send may add a ring at the tail, which has nothing to send yet. */
	for_each_ring(ring, stream) {
		const struct perfnet_position head = {
			.ring = cpu_to_le32(ring->number),
			.pos = cpu_to_le64(ring->span.head),
		};

		err = perfnet_ring_send(ring, conn);
		if (err)
			return err;
		perfnet_put(round, &head, sizeof(head));
	}
	if (round->error)
		return round->error;
	return perfnet_conn_send(conn, PERFNET_ROUND, round->data, round->len, more);
}

static bool is_filling(const struct perfnet_ring *ring)
{
	return !perfnet_ring_is_backward(ring->number) &&
	       perfnet_ring_fill(ring) >= ring->span.size / 4;
}

bool perfnet_stream_filling(struct perfnet_stream *stream)
{
	struct perfnet_ring *ring;

	for_each_ring(ring, stream) {
		if (is_filling(ring))
			return true;
	}
	return false;
}

int perfnet_stream_ack(struct perfnet_stream *stream, struct perfnet_reader *positions)
{
	struct perfnet_position ack;
	bool moved = false;

	while (positions->left) {
		struct perfnet_ring *ring;

		if (!perfnet_get(positions, &ack, sizeof(ack)))
			return -ERANGE;
		ring = xa_load(&stream->by_number, le32_to_cpu(ack.ring));
		if (!ring)
			return -ERANGE;
		if (le64_to_cpu(ack.pos) == ring->span.acked)
			continue;
		if (perfnet_ring_ack(ring, le64_to_cpu(ack.pos)))
			return -ERANGE;
		stream->pressed |= is_filling(ring);
		moved = true;
	}
	return moved;
}

void perfnet_stream_rewind(struct perfnet_stream *stream)
{
	struct perfnet_ring *ring;

	for_each_ring(ring, stream)
		ring->span.sent = ring->span.acked;
}

int perfnet_stream_snapshot(struct perfnet_stream *stream, struct perfnet_request *req)
{
	u64 number = perfnet_get_le64(&req->in);
	struct perfnet_ring *ring;

	if (perfnet_request_parsed(req))
		return -EBADMSG;
	if (number == stream->snapshot)
		return 0;

	for_each_ring(ring, stream) {
		if (ring->paused)
			return perfnet_refuse(req, -EBUSY, "the last snapshot is not acked yet");
	}
	for_each_ring(ring, stream) {
		if (perfnet_ring_is_backward(ring->number))
			perfnet_ring_set_paused(ring, true);
	}

	/* perf writes a record inside an RCU read-side section. */
	synchronize_rcu();
	for_each_ring(ring, stream) {
		if (ring->paused)
			perfnet_ring_capture(ring);
	}
	stream->snapshot = number;
	return 0;
}

void perfnet_stream_show(struct perfnet_stream *stream, struct perfnet_buffer *out)
{
	struct perfnet_ring *ring;
	u64 sent = 0;

	for_each_ring(ring, stream) {
		perfnet_printf(out, "%sring %u: %llu of %llu bytes in use\n",
			       perfnet_ring_is_backward(ring->number) ? "backward " : "",
			       ring->number % PERFNET_MAX_CPUS, perfnet_ring_fill(ring),
			       ring->span.size);
		sent += READ_ONCE(ring->span.sent);
	}
	perfnet_printf(out, "sent: %llu\n", sent);
}
