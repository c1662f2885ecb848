// SPDX-License-Identifier: GPL-2.0
#include "core/recording.h"
#include "core/ring_loss.h"

/* Writers that have not moved the head yet may have overwritten this much more. */
#define UNFINISHED	(256 << 10)

/* A ring that stays empty for so long after a pause is looked at only with each pass. */
#define WATCH_MS	1000

static bool perfnet_ring_has_kept(const struct perfnet_ring *ring, unsigned long since, bool quiet)
{
	u64 margin = quiet ? 0 : min(ring->span.size / 2, (u64)UNFINISHED);

	/* The records were read before the head is. */
	smp_rmb();
	return since - perfnet_ring_head(ring) <= ring->span.size - margin;
}

/* Nested writers may each have written a LOST record, so all since the pause are looked at. */
static void perfnet_ring_tally(struct perfnet_ring *ring, bool quiet)
{
	struct perfnet_tally *tally = &ring->tally;
	unsigned long at = perfnet_ring_head(ring) & ~7UL;
	struct perf_event_header header;
	u64 lost = 0;

	if (!tally->is_due || at == tally->head)
		return;

	while (tally->head - at <= ring->span.size &&
	       (header = perfnet_ring_record(ring, at, tally->head - at)).size) {
		if (header.type == PERF_RECORD_LOST)
			lost += perfnet_ring_word(ring, at + 2 * sizeof(u64));
		at += header.size;
		cond_resched();
	}

	tally->is_due = false;
	if (at == tally->head && perfnet_ring_has_kept(ring, tally->head, quiet))
		tally->lost += lost;
	else
		tally->is_inexact = true;
}

bool perfnet_stream_tally(struct perfnet_stream *stream)
{
	struct perfnet_ring *ring;
	bool is_due = false;
	u32 i;

	if (!stream->tallies)
		return false;

	perfnet_array_for_each(&stream->rings, i, ring) {
		if (perfnet_ring_is_compact(ring))
			continue;
		perfnet_ring_tally(ring, ring->paused);
		is_due |= ring->tally.is_due;
		if (ring->paused)
			stream->paused_at = perfnet_os_now_ms();
	}
	return is_due && perfnet_os_now_ms() < stream->paused_at + WATCH_MS;
}

/* A poke that found no room would count as a loss itself. */
static void perfnet_ring_bring_out_loss(struct perfnet_ring *ring,
					const struct perfnet_ring_config *config)
{
	unsigned long head = perfnet_ring_head(ring);
	bool has_room = perfnet_ring_is_backward(ring) ? !ring->paused :
			perfnet_ring_fill(ring) < ring->span.size - 2ULL * PERFNET_BARE_RECORD;

	if (perfnet_ring_is_backward(ring) && !ring->tally.is_due)
		return;
	if (has_room)
		perfnet_os_ring_poke(ring, config);
	ring->tally.is_inexact |= head == perfnet_ring_head(ring);
	perfnet_ring_tally(ring, true);
}

int perfnet_serve_losses(struct perfnet_request *req)
{
	struct perfnet_stream *stream = &req->rec->stream;
	struct perfnet_ring *ring;
	u32 i;

	if (!stream->tallies)
		return perfnet_request_malformed(req);

	perfnet_stream_tally(stream);
	perfnet_array_for_each(&stream->rings, i, ring) {
		struct perfnet_ring_loss loss = { .ring = cpu_to_le32(ring->number) };

		if (perfnet_ring_is_compact(ring))
			continue;
		if (req->rec->stopped)
			perfnet_ring_bring_out_loss(ring, &stream->config);
		loss.flags = cpu_to_le32(ring->tally.is_inexact ? PERFNET_LOSS_INEXACT : 0);
		loss.lost = cpu_to_le64(ring->tally.lost);
		perfnet_put(&req->out, &loss, sizeof(loss));
	}
	return 0;
}
