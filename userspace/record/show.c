// SPDX-License-Identifier: GPL-2.0
/* The status line and the closing summary. */
#include <inttypes.h>

#include "record/recorder.h"
#include "util/message.h"

#define STATUS_TIME	NS_PER_S

void show_progress(struct recorder *recorder)
{
	const struct stream *stream = recorder->stream;
	u64 now = now_ns(), seconds = (now - recorder->workload.started) / NS_PER_S;
	double rate;

	/* In these cases the terminal is for what is being watched. */
	if (now < recorder->status_at + STATUS_TIME || !stream->tracker.output ||
	    stream->tracker.output->is_pipe)
		return;

	rate = (double)(stream->bytes - recorder->status_bytes) * 1e3 /
	       (double)(now - recorder->status_at);
	recorder->status_at = now;
	recorder->status_bytes = stream->bytes;
	message_status("%" PRIu64 ":%02" PRIu64 "  %" PRIu64 " samples  %.1f MB/s  %" PRIu64
		       " lost",
		       seconds / 60, seconds % 60, stream->tally.samples, rate,
		       stream->tally.lost + stream->lost_unsettled);
}

void show_tally(const struct recorder *recorder, const char *what, const struct tally *tally,
		u64 bytes)
{
	message_info("%s: %" PRIu64 " samples, %" PRIu64 " lost, %.1f MB in %.1f s", what,
		     tally->samples, tally->lost, (double)bytes / 1e6,
		     (double)(tally->ended - recorder->opened_at) / NS_PER_S);

	/* Even with -q: no record is lost silently. */
	if (tally->lost)
		message_warn("%" PRIu64 " samples (%.1f%%) were lost to full rings; try -m %" PRIu64
			     "M, a lower rate, or a faster link or reader", tally->lost,
			     100.0 * (double)tally->lost / (double)(tally->lost + tally->samples),
			     CLAMP(recorder->ring_size >> 18, 1, PERFNET_MAX_RING >> 20));
	if (tally->lost_tracking)
		message_warn("%llu task records were lost, so some samples may lack names; try a larger -m",
			     (unsigned long long)tally->lost_tracking);
}
