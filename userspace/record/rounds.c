// SPDX-License-Identifier: GPL-2.0
/*
 * FINISHED_ROUND lets a reader process all that is older than the newest record
 * before the previous one. So between two of them lies a whole pass over the
 * rings, and the names for what a round lets out are written before it.
 */
#include "record/stream.h"
#include "trace/printer.h"

/* A CPU can be held up between stamping a record and committing it. */
#define GAP_NS	(50 * NS_PER_MS)

static bool is_due(const struct stream *stream)
{
	return stream->rounds_owed && stream->passes > stream->fence && !stream->holds_rounds &&
	       (stream->no_delay || stream->pass_time - stream->fence_time >= GAP_NS);
}

static bool needs_symbols_now(const struct stream *stream)
{
	const struct tracker *tracker = &stream->tracker;

	return tracker->output && tracker->output->is_pipe && tracker->files->touched->len;
}

static void try_to_close(struct stream *stream)
{
	const struct perf_event_header round = { RECORD_FINISHED_ROUND, 0, sizeof(round) };
	struct tracker *tracker = &stream->tracker;

	if (!is_due(stream))
		return;
	if (kernel_is_stale(stream->kernel) || !tracker_advance(tracker, stream->limit) ||
	    needs_symbols_now(stream)) {
		stream->postponed = true;
		return;
	}

	if (tracker->printer)
		printer_flush(tracker->printer);
	if (tracker->output && !tracker->samples_come_late) {
		output_write(tracker->output, &round, sizeof(round));
		output_sync(tracker->output, NULL);
	}

	stream->rounds_owed--;
	stream->limit = MAX(stream->newest, tracker->newest);
	stream->fence = stream->passes + stream->mid_pass;
	stream->fence_time = stream->pass_time;
}

void rounds_pass(struct sink *sink, u64 time)
{
	struct stream *stream = (struct stream *)sink;

	/* A snapshot may come in many frames, but in one pass. */
	ties_flush(&stream->ties, stream->tracker.output);
	stream->mid_pass = false;
	stream->pass_time = time;
	if (++stream->passes == stream->fence)
		stream->fence_time = time;
	try_to_close(stream);
}

static bool settle(struct stream *stream, GError **error)
{
	struct tracker *tracker = &stream->tracker;
	g_autoptr(GByteArray) records = NULL;
	bool ok = tracker_settle(tracker, error);

	if (!kernel_is_stale(stream->kernel))
		return ok;

	records = g_byte_array_new();
	stream->holds_rounds++;
	ok &= kernel_update(stream->kernel, records, tracker->sample_type, tracker->event_id,
			    ok ? error : NULL);
	stream->holds_rounds--;
	tracker_write(tracker, records);
	return ok;
}

static bool fetch_for_pipe(struct stream *stream, GError **error)
{
	bool ok;

	stream->holds_rounds++;
	ok = files_fetch(stream->tracker.files, 0, error);
	files_improve(stream->tracker.files);
	stream->holds_rounds--;
	return ok;
}

bool rounds_tend(struct stream *stream, GError **error)
{
	struct link *link = stream->counters->target->link;
	bool was_postponed = stream->postponed;

	/* Within a pass, more of the same is on its way. */
	if (stream->mid_pass && !was_postponed)
		return true;
	if (!settle(stream, error) || (needs_symbols_now(stream) && !fetch_for_pipe(stream, error)))
		return false;

	stream->postponed = false;
	try_to_close(stream);

	/* The pass that would have closed the next round went by while we worked. */
	if (was_postponed && !stream->postponed && stream->no_delay && stream->rounds_owed)
		return link_ask(link, PERFNET_FLUSH, NULL, 0, NULL, 0, error);
	return true;
}

bool rounds_drain(struct stream *stream, GError **error)
{
	bool ok = true;

	do {
		ok &= settle(stream, ok ? error : NULL);
	} while (!tracker_advance(&stream->tracker, UINT64_MAX));
	ties_flush(&stream->ties, stream->tracker.output);
	return ok;
}
