// SPDX-License-Identifier: GPL-2.0
#include <sys/epoll.h>

#include "mini/record/perf.h"
#include "mini/record/stream.h"

int stream_init(struct stream *stream, const struct perfnet_begin *begin)
{
	stream->begin = *begin;
	stream->last = &stream->first;
	stream->wakeups = or_errno(epoll_create1(EPOLL_CLOEXEC));
	return MIN(stream->wakeups, 0);
}

void stream_free(struct stream *stream)
{
	for (struct ring *ring = stream->first, *next; ring; ring = next) {
		next = ring->next;
		ring_free(ring);
	}
	drop_fd(&stream->wakeups);
	perfnet_buffer_free(&stream->round);
}

int stream_ring(struct stream *stream, int cpu, bool backward, struct perfnet_request *req,
		struct ring **ring)
{
	bool has_pages = backward ? stream->begin.backward_pages : stream->begin.ring_pages;
	u32 number = cpu + (backward ? PERFNET_MAX_CPUS : 0);
	struct epoll_event wanted = { .events = EPOLLIN };
	int err;

	*ring = cpu < 0 ? NULL : stream->by_number[number];
	if (*ring || cpu < 0 || !has_pages)
		return 0;

	err = ring_new(number, &stream->begin, req, ring);
	if (err)
		return err;

	stream->by_number[number] = *ring;
	*stream->last = *ring;
	stream->last = &(*ring)->next;
	if (backward)
		return 0;
	return or_errno(epoll_ctl(stream->wakeups, EPOLL_CTL_ADD, (*ring)->fd, &wanted));
}

unsigned int stream_look(struct stream *stream)
{
	unsigned int most = 0;

	for (struct ring *ring = stream->first; ring; ring = ring->next) {
		const struct perfnet_span *span = &ring->span;

		if (ring_look(ring))
			most = MAX(most, howmany(100 * (span->head - span->sent), span->size));
	}
	return most;
}

/* A ring that is added during a stall comes last, and has nothing to send yet. */
int stream_send(struct stream *stream, struct conn *conn, u64 time, bool more)
{
	struct perfnet_buffer *round = &stream->round;

	round->len = 0;
	perfnet_put_le64(round, time);
	for (struct ring *ring = stream->first; ring; ring = ring->next) {
		struct perfnet_position head = {
			.ring = htole32(ring->number),
			.pos = htole64(ring->span.head),
		};
		int err = ring_send(ring, conn);

		if (err)
			return err;
		perfnet_put(round, &head, sizeof(head));
	}
	return round->error ?: conn_send(conn, PERFNET_ROUND, round->data, round->len, more);
}

int stream_ack(struct stream *stream, struct perfnet_reader *positions)
{
	struct perfnet_position ack;
	bool moved = false;

	while (positions->left && perfnet_get(positions, &ack, sizeof(ack))) {
		u32 n = le32toh(ack.ring);
		struct ring *ring = n < 2 * PERFNET_MAX_CPUS ? stream->by_number[n] : NULL;

		moved |= ring && le64toh(ack.pos) != ring->span.acked;
		if (!ring || ring_ack(ring, le64toh(ack.pos)))
			return -ERANGE;
	}
	return positions->failed ? -ERANGE : moved;
}

void stream_rewind(struct stream *stream)
{
	for (struct ring *ring = stream->first; ring; ring = ring->next)
		ring->span.sent = ring->span.acked;
}

int stream_snapshot(struct stream *stream, struct perfnet_request *req)
{
	u64 number = perfnet_get_le64(&req->in);
	int err = perfnet_request_parsed(req);
	struct ring *ring;

	if (err || number == stream->snapshot)
		return err;

	for (ring = stream->first; ring; ring = ring->next) {
		if (ring->paused)
			return perfnet_refuse(req, -EBUSY, "the last snapshot is not acked yet");
	}
	for (ring = stream->first; ring; ring = ring->next) {
		if (ring_is_backward(ring))
			ring_set_paused(ring, true);
	}
	perf_settle();
	for (ring = stream->first; ring; ring = ring->next) {
		if (ring_is_backward(ring))
			ring_capture(ring);
	}
	stream->snapshot = number;
	return 0;
}

void stream_show(const struct stream *stream, struct perfnet_buffer *out)
{
	u64 sent = 0;

	for (const struct ring *ring = stream->first; ring; ring = ring->next) {
		perfnet_printf(out, "%sring %u: %" PRIu64 " of %" PRIu64 " bytes in use\n",
			       ring_is_backward(ring) ? "backward " : "",
			       ring->number % PERFNET_MAX_CPUS, ring_fill(ring), ring->span.size);
		sent += ring->span.sent;
	}
	perfnet_printf(out, "sent: %" PRIu64 "\n", sent);
}
