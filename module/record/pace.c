// SPDX-License-Identifier: GPL-2.0
#include "record/bell.h"
#include "record/recording.h"

#define FLUSH_TIME	HZ

/* Soon enough for the host to have a short-lived program's files held. */
#define BELL_DELAY	(HZ / 20)

/* Bounds our own traffic when events fire on it: 50 passes a second, after a burst. */
#define POLL_TIME	DIV_ROUND_UP(HZ, 50)
#define BURST		32UL

#define HURRY_TIME	HZ

void perfnet_pace_init(struct perfnet_recording *rec, u32 flags)
{
	struct perfnet_pace *pace = &rec->pace;

	pace->due = jiffies + FLUSH_TIME;
	pace->no_delay = flags & PERFNET_BEGIN_NO_DELAY;
	pace->tokens = BURST;
	pace->refilled = jiffies;

	INIT_LIST_HEAD(&pace->bells);
	pace->wants_bells = flags & PERFNET_BEGIN_EXEC_FLUSH;
	perfnet_pace_replug(rec);
}

void perfnet_pace_replug(struct perfnet_recording *rec)
{
	if (rec->pace.wants_bells)
		perfnet_bells_open(&rec->pace.bells, rec->waker, rec->pace.muted);
}

void perfnet_pace_exit(struct perfnet_recording *rec)
{
	perfnet_bells_close(&rec->pace.bells);
}

static void set_muted(struct perfnet_pace *pace, bool muted)
{
	if (pace->muted != muted)
		perfnet_bells_mute(&pace->bells, muted);
	pace->muted = muted;
}

void perfnet_pace_mute(struct perfnet_recording *rec)
{
	set_muted(&rec->pace, true);
}

void perfnet_pace_hear_bells(struct perfnet_recording *rec)
{
	if (perfnet_take_news(rec->waker, PERFNET_NEWS_BELL)) {
		set_muted(&rec->pace, true);
		rec->pace.due = perfnet_sooner(rec->pace.due, jiffies + BELL_DELAY);
	}
}

void perfnet_pace_passing(struct perfnet_recording *rec)
{
	set_muted(&rec->pace, false);
}

static bool take_token(struct perfnet_pace *pace)
{
	unsigned long earned = (jiffies - pace->refilled) / POLL_TIME;

	pace->refilled += earned * POLL_TIME;
	pace->tokens = min(pace->tokens + earned, BURST);
	if (!pace->tokens)
		return false;
	pace->tokens--;
	return true;
}

static void set_polling(struct perfnet_recording *rec, bool polling)
{
	rec->pace.polling = polling;
	perfnet_events_set_wakeups(rec, !polling);
}

/*
 * Sending half a ring at a time is cheapest, but leaves only the other half to
 * last until the ack. When that gets tight, small passes keep nearly all in reserve.
 */
static void hurry(struct perfnet_pace *pace)
{
	pace->hurried = true;
	pace->calm = jiffies + HURRY_TIME;
	pace->due = perfnet_sooner(pace->due, jiffies + 1);
}

bool perfnet_pace_due(struct perfnet_recording *rec)
{
	struct perfnet_pace *pace = &rec->pace;

	/* With no delay, passes are small already, and the tokens must stay their bound. */
	if (rec->stream.pressed && !pace->no_delay)
		hurry(pace);
	rec->stream.pressed = false;

	perfnet_pace_hear_bells(rec);
	if (perfnet_take_news(rec->waker, PERFNET_NEWS_RINGS)) {
		if (!pace->polling) {
			if (pace->no_delay && !take_token(pace))
				set_polling(rec, true);
			return true;
		}
		if (perfnet_stream_filling(&rec->stream))
			return true;
	}
	return time_after_eq(jiffies, pace->due);
}

void perfnet_pace_passed(struct perfnet_recording *rec, bool fresh)
{
	struct perfnet_pace *pace = &rec->pace;

	/* One poll more after the last, for an event that missed the switch back. */
	pace->due = jiffies + (pace->polling ? POLL_TIME : FLUSH_TIME);
	pace->hurried &= time_before(jiffies, pace->calm);
	if (pace->hurried)
		pace->due = jiffies + 1;
	if (pace->muted)
		pace->due = perfnet_sooner(pace->due, jiffies + BELL_DELAY);
	if (pace->polling && !fresh)
		set_polling(rec, false);
}
