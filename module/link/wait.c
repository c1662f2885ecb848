// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "base/alarm.h"
#include "core/settings.h"
#include "link/wait.h"

#define LONGEST_WAIT	msecs_to_jiffies(PERFNET_MAX_PATIENCE_MS)

enum perfnet_verdict { NOBODY_WAITS, PENDING, RUNNING, REJECTED };

static atomic_t verdict = ATOMIC_INIT(NOBODY_WAITS);
static DECLARE_WAIT_QUEUE_HEAD(verdict_queue);
static unsigned long last_progress;
static bool answered;

static DECLARE_WAIT_QUEUE_HEAD(reap_queue);
static atomic_t nr_reaps;

/* After a rejection insmod is about to fail, so the session must not call again meanwhile. */
bool perfnet_os_dial_event(enum perfnet_dial_event event)
{
	enum perfnet_verdict outcome = event == PERFNET_DIAL_RUNNING ? RUNNING : REJECTED;

	WRITE_ONCE(last_progress, jiffies);
	WRITE_ONCE(answered, true);
	if (event == PERFNET_DIAL_PROGRESS || atomic_cmpxchg(&verdict, PENDING, outcome) != PENDING)
		return false;
	wake_up(&verdict_queue);
	return outcome == REJECTED;
}

int perfnet_dial_and_wait(const struct perfnet_address *dest)
{
	unsigned long deadline = jiffies + LONGEST_WAIT;
	long left;
	int err;

	atomic_set(&verdict, PENDING);
	WRITE_ONCE(answered, false);
	WRITE_ONCE(last_progress, jiffies);
	err = perfnet_sessions_dial(dest);
	if (err)
		return err;

	do {
		unsigned long patience = msecs_to_jiffies(perfnet_patience_ms());

		left = min_t(long, READ_ONCE(last_progress) + patience - jiffies,
			     deadline - jiffies);
	} while (left > 0 &&
		 !wait_event_interruptible_timeout(verdict_queue, atomic_read(&verdict) != PENDING,
						   left));

	switch (atomic_xchg(&verdict, NOBODY_WAITS)) {
	case REJECTED:
		return -EINVAL;
	case PENDING:
		if (READ_ONCE(answered))
			pr_info("the receiver at %s has answered, but is not recording yet; see /proc/perfnet\n",
				dest->name);
		else
			pr_info("no receiver has answered at %s; recording starts when one does\n",
				dest->name);
	}
	return 0;
}

static void perfnet_reap_work(struct work_struct *work)
{
	perfnet_sessions_reap();
	atomic_inc(&nr_reaps);
	wake_up_all(&reap_queue);
}

static DECLARE_WORK(reap_work, perfnet_reap_work);

void perfnet_os_session_done(void)
{
	queue_work(perfnet_wq, &reap_work);
}

/* An interactive shell that writes to a parameter catches SIGINT, so that is not fatal. */
static bool perfnet_user_interrupts(void)
{
	return fatal_signal_pending(current) ||
	       sigismember(&current->signal->shared_pending.signal, SIGINT);
}

/*
 * A session gives its host up by itself, but on a slow link that can take long. So Ctrl-C gives
 * it up at once. The holder of a one-time key is always ended by a signal, so it has a deadline.
 */
void perfnet_sessions_end_and_wait(const struct perfnet_onetime *onetime, bool only_dialling)
{
	unsigned long deadline = jiffies + LONGEST_WAIT;

	perfnet_sessions_end(onetime, only_dialling);
	for (;;) {
		bool interrupted = onetime ? time_after(jiffies, deadline) :
					     perfnet_user_interrupts();
		int seen = atomic_read(&nr_reaps);

		if (!perfnet_sessions_check_ending(onetime, interrupted))
			break;
		wait_event_idle_timeout(reap_queue, atomic_read(&nr_reaps) != seen, HZ);
	}
}

void perfnet_sessions_exit(void)
{
	perfnet_sessions_end_and_wait(NULL, false);
	flush_work(&reap_work);
}
