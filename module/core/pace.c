// SPDX-License-Identifier: GPL-2.0
#include "core/pace.h"

#define FLUSH_MS	1000
#define HURRY_MS	1000

/* Soon enough for the host to have a short-lived program's files held. */
#define MMAP_DELAY_MS	50

/* Events can fire on our own traffic. After a burst, that costs 50 passes a second. */
#define POLL_MS		20
#define BURST		32

void perfnet_pace_init(struct perfnet_pace *pace, u32 begin_flags, struct perfnet_waker *waker)
{
	pace->waker = waker;
	pace->due = perfnet_os_now_ms() + FLUSH_MS;
	pace->no_delay = begin_flags & PERFNET_BEGIN_NO_DELAY;
	pace->mmap_watch.wanted = begin_flags & PERFNET_BEGIN_EXEC_FLUSH;
}

static void perfnet_pace_due_within(struct perfnet_pace *pace, u32 ms)
{
	u64 latest = perfnet_os_now_ms() + ms;

	pace->due = min(pace->due, latest);
}

/* Where the wake-up for each sample cannot be switched off, a polling sender ignores the rings'. */
static bool perfnet_pace_ignores_rings(const struct perfnet_pace *pace)
{
	return pace->polling && !perfnet_os.set_wakeup_events;
}

unsigned int perfnet_pace_wakeups(const struct perfnet_pace *pace)
{
	unsigned int ignored = perfnet_pace_ignores_rings(pace) ? PERFNET_WAKEUP_BIT(RING) : 0;

	return PERFNET_ALL_WAKEUPS & ~ignored;
}

/* Each wake-up costs the task an interrupt, so the watch is paused until the next pass. */
void perfnet_pace_take_mmap_wakeup(struct perfnet_pace *pace)
{
	if (perfnet_os_take_wakeup(pace->waker, PERFNET_WAKEUP_MMAP)) {
		perfnet_mmap_watch_pause(&pace->mmap_watch, true);
		perfnet_pace_due_within(pace, MMAP_DELAY_MS);
	}
}

/* A token bucket that allows one pass for each POLL_MS, and a burst of BURST. */
static bool perfnet_pace_take_token(struct perfnet_pace *pace, u64 now)
{
	if (pace->paid_until >= now + BURST * POLL_MS)
		return false;
	pace->paid_until = max(pace->paid_until, now) + POLL_MS;
	return true;
}

bool perfnet_pace_due(struct perfnet_pace *pace, struct perfnet_stream *stream)
{
	u64 now = perfnet_os_now_ms();

	/*
	 * Sending half a ring at a time leaves only the other half to last until the
	 * ack. Small passes keep nearly all of it in reserve. In no-delay mode they
	 * are small already, and the tokens must stay their bound.
	 */
	if (stream->ack_was_late && !pace->no_delay) {
		pace->hurry_until = now + HURRY_MS;
		perfnet_pace_due_within(pace, PERFNET_TICK_MS);
	}
	stream->ack_was_late = false;

	perfnet_pace_take_mmap_wakeup(pace);
	if (perfnet_os_take_wakeup(pace->waker, PERFNET_WAKEUP_RING)) {
		if (!pace->polling) {
			pace->polling = pace->no_delay && !perfnet_pace_take_token(pace, now);
			return true;
		}
		if (perfnet_stream_filling(stream))
			return true;
	}
	return now >= pace->due;
}

void perfnet_pace_passed(struct perfnet_pace *pace, bool fresh, bool busy)
{
	u64 now = perfnet_os_now_ms();

	/* One more poll follows the last, for an event that missed the switch back to wake-ups. */
	pace->due = now + (pace->polling ? POLL_MS : FLUSH_MS);
	if (busy && perfnet_pace_ignores_rings(pace))
		pace->due = now + POLL_MS / 10;
	if (now < pace->hurry_until)
		pace->due = now + PERFNET_TICK_MS;
	if (pace->mmap_watch.paused)
		perfnet_pace_due_within(pace, MMAP_DELAY_MS);
	pace->polling &= fresh;
}
