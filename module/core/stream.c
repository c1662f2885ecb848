// SPDX-License-Identifier: GPL-2.0
#include "core/ring_loss.h"

void perfnet_stream_free(struct perfnet_stream *stream)
{
	struct perfnet_ring *ring;
	u32 i;

	perfnet_array_for_each(&stream->rings, i, ring)
		perfnet_ring_free(ring);
	perfnet_array_free(&stream->rings);
	for (i = 0; i < PERFNET_RING_KINDS; i++)
		perfnet_array_free(&stream->by_cpu[i]);
	perfnet_buffer_free(&stream->round);
}

static struct perfnet_ring *perfnet_stream_find(const struct perfnet_stream *stream, u32 number)
{
	u32 kind = number / PERFNET_MAX_CPUS;

	if (kind >= PERFNET_RING_KINDS)
		return NULL;
	return perfnet_array_get(&stream->by_cpu[kind], number % PERFNET_MAX_CPUS);
}

struct perfnet_ring *perfnet_stream_ring(struct perfnet_stream *stream, int cpu, u32 kind,
					 struct perfnet_request *req)
{
	struct perfnet_ring_config config = stream->config;
	struct perfnet_array *by_cpu = &stream->by_cpu[kind];
	struct perfnet_ring *ring = perfnet_array_get(by_cpu, cpu);
	int err = 0;

	config.pages = stream->pages[kind];
	if (ring || cpu < 0 || !config.pages)
		return ring;

	ring = perfnet_ring_new(cpu + kind * PERFNET_MAX_CPUS, &config, req);
	if (IS_ERR(ring))
		return ring;

	while (!err && by_cpu->len <= (u32)cpu)
		err = perfnet_array_add(by_cpu, NULL);
	if (err || perfnet_array_add(&stream->rings, ring)) {
		perfnet_ring_free(ring);
		return ERR_PTR(-ENOMEM);
	}
	by_cpu->items[cpu] = ring;
	return ring;
}

bool perfnet_stream_take_heads(struct perfnet_stream *stream)
{
	struct perfnet_ring *ring;
	bool fresh = false;
	u32 i;

	stream->busy = false;
	perfnet_array_for_each(&stream->rings, i, ring) {
		u64 unsent = perfnet_ring_take_head(ring);

		fresh |= unsent > 0;
		stream->busy |= 10 * unsent >= ring->span.size;
	}
	return fresh;
}

/* Each ring gets one turn in a pass, so a flooding CPU cannot starve the others. */
int perfnet_stream_send(struct perfnet_stream *stream, struct perfnet_conn *conn, u64 time,
			bool more)
{
	struct perfnet_buffer *round = &stream->round;
	struct perfnet_ring *ring;
	u32 i;

	round->len = 0;
	round->error = 0;
	perfnet_put_le64(round, time);

	/* Hotplug during a stalled send may add a ring at the end, with nothing to send yet. */
	perfnet_array_for_each(&stream->rings, i, ring) {
		const struct perfnet_position head = {
			.ring = cpu_to_le32(ring->number),
			.pos = cpu_to_le64(ring->span.head),
		};
		int err = perfnet_ring_send(ring, conn);

		if (err)
			return err;
		perfnet_put(round, &head, sizeof(head));
	}
	if (round->error)
		return round->error;
	return perfnet_conn_send(conn, PERFNET_ROUND, round->data, round->len, more);
}

static bool perfnet_ring_filling(const struct perfnet_ring *ring)
{
	return !perfnet_ring_is_backward(ring) && perfnet_ring_fill(ring) >= ring->span.size / 4;
}

bool perfnet_stream_filling(const struct perfnet_stream *stream)
{
	struct perfnet_ring *ring;
	u32 i;

	perfnet_array_for_each(&stream->rings, i, ring) {
		if (perfnet_ring_filling(ring))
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
		ring = perfnet_stream_find(stream, le32_to_cpu(ack.ring));
		if (!ring)
			return -ERANGE;
		if (le64_to_cpu(ack.pos) == ring->span.acked)
			continue;
		if (perfnet_ring_ack(ring, le64_to_cpu(ack.pos)))
			return -ERANGE;
		stream->ack_was_late |= perfnet_ring_filling(ring);
		moved = true;
	}
	return moved;
}

void perfnet_stream_rewind(struct perfnet_stream *stream)
{
	struct perfnet_ring *ring;
	u32 i;

	perfnet_array_for_each(&stream->rings, i, ring)
		WRITE_ONCE(ring->span.sent, ring->span.acked);
}

int perfnet_stream_snapshot(struct perfnet_stream *stream, u64 number)
{
	struct perfnet_ring *ring;
	u32 i;

	/* After a resume, the host may ask for the same one again. */
	if (number == stream->snapshot)
		return 0;

	perfnet_array_for_each(&stream->rings, i, ring) {
		if (ring->paused)
			return -EBUSY;
	}
	perfnet_array_for_each(&stream->rings, i, ring) {
		if (perfnet_ring_is_backward(ring))
			perfnet_ring_pause(ring, true);
	}
	perfnet_os_synchronize(false);
	perfnet_stream_tally(stream);
	perfnet_array_for_each(&stream->rings, i, ring) {
		if (ring->paused)
			perfnet_ring_capture(ring);
	}
	stream->snapshot = number;
	return 0;
}

void perfnet_stream_show(const struct perfnet_stream *stream, struct perfnet_buffer *out)
{
	struct perfnet_ring *ring;
	__u64 sent = 0;
	u32 i;

	perfnet_array_for_each(&stream->rings, i, ring) {
		perfnet_printf(out, "%s%sring %d: %llu of %llu bytes in use\n",
			       perfnet_ring_is_compact(ring) ? "compact " : "",
			       perfnet_ring_is_backward(ring) ? "backward " : "",
			       perfnet_ring_cpu(ring), (__u64)perfnet_ring_fill(ring),
			       (__u64)ring->span.size);
		sent += READ_ONCE(ring->span.sent);
	}
	perfnet_printf(out, "sent: %llu\n", sent);
}
