// SPDX-License-Identifier: GPL-2.0
/* The list of sessions: starting, finding, ending and reaping them. */
#include <linux/kthread.h>
#include <linux/sched/task.h>

#include "link/greeting.h"
#include "link/once.h"
#include "link/session.h"
#include "params.h"
#include "record/recording.h"

/* Covers the list. Taken before a session's own lock. */
static DEFINE_MUTEX(sessions_lock);
static LIST_HEAD(sessions);
static DECLARE_WAIT_QUEUE_HEAD(reaped);
static unsigned long nr_reaped;

/* A thread cannot free the code that it runs, so it is joined from outside. */
static void reap(struct work_struct *work)
{
	struct perfnet_session *session, *next;

	mutex_lock(&sessions_lock);
	list_for_each_entry_safe(session, next, &sessions, node) {
		if (!test_bit(PERFNET_SESSION_DONE, &session->flags))
			continue;
		list_del(&session->node);
		kthread_stop(session->task);
		put_task_struct(session->task);
		perfnet_conn_free(session->offered);
		if (session->once)
			perfnet_once_spent(session->once, 0);
		kfree(session);
		WRITE_ONCE(nr_reaped, nr_reaped + 1);
	}
	mutex_unlock(&sessions_lock);
	wake_up_all(&reaped);
}

static DECLARE_WORK(reap_work, reap);

void perfnet_session_done(struct perfnet_session *session)
{
	set_bit(PERFNET_SESSION_DONE, &session->flags);
	queue_work(system_long_wq, &reap_work);
}

/* With no @conn, the session dials @peer. */
static int start(const union perfnet_address *peer, struct perfnet_conn *conn,
		 struct perfnet_once *once)
{
	struct perfnet_session *session = kzalloc(sizeof(*session), GFP_KERNEL);
	struct task_struct *task;

	lockdep_assert_held(&sessions_lock);
	if (!session)
		return -ENOMEM;

	task = kthread_create(perfnet_session_main, session, "perfnet");
	if (IS_ERR(task)) {
		kfree(session);
		return PTR_ERR(task);
	}

	session->task = get_task_struct(task);
	session->peer = *peer;
	session->dials = !conn;
	session->once = once;
	session->offered = conn;
	mutex_init(&session->lock);
	perfnet_waker_init(&session->waker);
	INIT_DELAYED_WORK(&session->watchdog, perfnet_session_interrupt);
	list_add_tail(&session->node, &sessions);
	wake_up_process(task);
	return 0;
}

int perfnet_session_dial(const union perfnet_address *dest)
{
	int err;

	mutex_lock(&sessions_lock);
	err = start(dest, NULL, NULL);
	mutex_unlock(&sessions_lock);
	return err;
}

static bool offer(struct perfnet_session *session, struct perfnet_conn *conn, const u8 *resume)
{
	bool match;

	mutex_lock(&session->lock);
	match = session->recording && !memcmp(session->recording->id, resume, PERFNET_ID_SIZE);
	if (match) {
		perfnet_conn_free(session->offered);
		WRITE_ONCE(session->offered, conn);
		perfnet_wake(&session->waker, PERFNET_NEWS_STATE);
	}
	mutex_unlock(&session->lock);
	return match;
}

int perfnet_session_accept(struct perfnet_conn *conn, const u8 resume[PERFNET_ID_SIZE],
			   struct perfnet_once *once)
{
	struct perfnet_session *session;
	int err = 0, count = 0;

	mutex_lock(&sessions_lock);
	list_for_each_entry(session, &sessions, node) {
		/* A key opens only the sessions that it began. */
		if (session->dials || session->once != once ||
		    test_bit(PERFNET_SESSION_DONE, &session->flags))
			continue;
		if (offer(session, conn, resume))
			goto out;
		count++;
	}
	if (once && !perfnet_once_claim(once)) {
		err = -EKEYEXPIRED;
		goto out;
	}
	err = count < PERFNET_MAX_SESSIONS ? start(&conn->peer, conn, once) : -EUSERS;
	/* The listener stays to deliver the refusal. */
	if (err && once)
		perfnet_once_spent(once, perfnet_patience());
out:
	mutex_unlock(&sessions_lock);
	return err;
}

static void tell(struct perfnet_session *session, enum perfnet_session_flag flag)
{
	set_bit(flag, &session->flags);
	perfnet_wake(&session->waker, PERFNET_NEWS_STATE);
}

void perfnet_sessions_end(bool dialling)
{
	struct perfnet_session *session;

	mutex_lock(&sessions_lock);
	list_for_each_entry(session, &sessions, node) {
		if (session->dials == dialling)
			tell(session, PERFNET_SESSION_ENDING);
	}
	mutex_unlock(&sessions_lock);
}

/* Whether a session of @once is still ending. With @overdue, each such is aborted. */
static bool still_ending(struct perfnet_once *once, bool overdue)
{
	struct perfnet_session *session;
	bool left = false;

	mutex_lock(&sessions_lock);
	list_for_each_entry(session, &sessions, node) {
		if (session->once != once || !test_bit(PERFNET_SESSION_ENDING, &session->flags))
			continue;
		if (overdue)
			tell(session, PERFNET_SESSION_ABORTED);
		left = true;
	}
	mutex_unlock(&sessions_lock);
	return left;
}

/* A session gives a silent host up by itself. The deadline is for one that never finishes. */
static void wait_for_end(struct perfnet_once *once)
{
	unsigned long deadline = jiffies + PERFNET_PATIENCE_IN_ALL;

	for (;;) {
		unsigned long seen = READ_ONCE(nr_reaped);

		if (!still_ending(once, time_after(jiffies, deadline)))
			break;
		wait_event_idle_timeout(reaped, READ_ONCE(nr_reaped) != seen, HZ);
	}
}

void perfnet_sessions_wait(void)
{
	wait_for_end(NULL);
}

void perfnet_sessions_revoke(struct perfnet_once *once)
{
	struct perfnet_session *session;

	mutex_lock(&sessions_lock);
	list_for_each_entry(session, &sessions, node) {
		if (session->once == once)
			tell(session, PERFNET_SESSION_ENDING);
	}
	mutex_unlock(&sessions_lock);
	wait_for_end(once);
}

void perfnet_sessions_exit(void)
{
	perfnet_sessions_end(true);
	perfnet_sessions_end(false);
	perfnet_sessions_wait();
	flush_work(&reap_work);
}

static const char *state_name(struct perfnet_session *session)
{
	if (test_bit(PERFNET_SESSION_ENDING, &session->flags))
		return "ending";
	if (READ_ONCE(session->cut))
		return "waiting to resume";
	if (session->recording)
		return READ_ONCE(session->recording->running) ? "recording" : "starting";
	return session->conn ? "connected" : "calling";
}

void perfnet_sessions_show(struct perfnet_buffer *out)
{
	struct perfnet_session *session;

	mutex_lock(&sessions_lock);
	list_for_each_entry(session, &sessions, node) {
		mutex_lock(&session->lock);
		perfnet_printf(out, "\nlink: %s %pISpc\nstate: %s\n",
			       session->dials ? "to" : "from", &session->peer, state_name(session));
		if (session->recording)
			perfnet_recording_show(session->recording, out);
		mutex_unlock(&session->lock);
	}
	mutex_unlock(&sessions_lock);
}
