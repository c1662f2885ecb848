// SPDX-License-Identifier: GPL-2.0
#include <linux/binfmts.h>

#include "record/recording.h"

#define FLUSH_TIME	HZ

/* Soon enough for the host to have a short-lived program's files held. */
#define EXEC_DELAY	(HZ / 20)

/* Bounds our own traffic when events fire on it: 50 passes a second, after a burst. */
#define POLL_TIME	DIV_ROUND_UP(HZ, 50)
#define BURST		32UL

#define HURRY_TIME	HZ

static void on_exec(void *data, struct task_struct *task, pid_t old_pid, struct linux_binprm *bprm)
{
	struct perfnet_recording *rec = data;

	if (!atomic_read(&rec->pace.exec_seen) && !atomic_xchg(&rec->pace.exec_seen, 1))
		perfnet_wake(rec->waker, PERFNET_NEWS_EXEC);
}

void perfnet_pace_init(struct perfnet_recording *rec, u32 flags)
{
	struct perfnet_pace *pace = &rec->pace;

	pace->due = jiffies + FLUSH_TIME;
	pace->no_delay = flags & PERFNET_BEGIN_NO_DELAY;
	pace->tokens = BURST;
	pace->refilled = jiffies;

	/* Without it, the flush timer does the same a little later. */
	if (flags & PERFNET_BEGIN_EXEC_FLUSH)
		perfnet_hook_attach(&pace->on_exec, "sched_process_exec", on_exec, rec);
}

void perfnet_pace_exit(struct perfnet_recording *rec)
{
	perfnet_hook_detach(&rec->pace.on_exec);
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

	if (perfnet_take_news(rec->waker, PERFNET_NEWS_EXEC))
		pace->due = perfnet_sooner(pace->due, jiffies + EXEC_DELAY);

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
	if (pace->polling && !fresh)
		set_polling(rec, false);
}
