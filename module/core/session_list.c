// SPDX-License-Identifier: GPL-2.0
#include "core/session.h"
#include "core/session_list.h"
#include "core/settings.h"

/* Covers the list. It is taken before a session's own lock. */
static DEFINE_MUTEX(sessions_lock);
static struct perfnet_session *sessions;

static void perfnet_session_free(struct perfnet_session *session)
{
	perfnet_priority_exit(&session->priority);
	if (session->waker)
		perfnet_os_waker_free(session->waker);
	perfnet_free(session);
}

/* A thread of the module cannot free the code that it runs, so it is joined from outside. */
void perfnet_sessions_reap(void)
{
	struct perfnet_session **link = &sessions, *session;

	mutex_lock(&sessions_lock);
	while ((session = *link)) {
		if (!READ_ONCE(session->done)) {
			link = &session->next;
			continue;
		}
		*link = session->next;
		perfnet_os_thread_join(session->thread);
		perfnet_conn_free(session->offered);
		if (session->onetime)
			session->onetime->set_expiry(session->onetime, 0);
		perfnet_session_free(session);
	}
	mutex_unlock(&sessions_lock);
}

/* With no @conn, the session dials @peer. */
static int perfnet_sessions_start(const struct perfnet_address *peer, struct perfnet_conn *conn,
				  struct perfnet_onetime *onetime)
{
	struct perfnet_session *session = perfnet_zalloc(sizeof(*session));
	struct perfnet_session **link = &sessions;
	int err = -ENOMEM;

	lockdep_assert_held(&sessions_lock);
	if (!session)
		return err;

	session->peer = *peer;
	session->dials = !conn;
	session->onetime = onetime;
	session->offered = conn;
	mutex_init(&session->lock);
	session->waker = perfnet_os_waker_new();
	if (session->waker)
		err = perfnet_priority_init(&session->priority) ?:
		      perfnet_os_thread_start(&session->thread, perfnet_session_main, session,
					      "perfnet");
	if (err) {
		perfnet_session_free(session);
		return err;
	}

	while (*link)
		link = &(*link)->next;
	*link = session;
	return 0;
}

int perfnet_sessions_dial(const struct perfnet_address *dest)
{
	int err;

	mutex_lock(&sessions_lock);
	err = perfnet_sessions_start(dest, NULL, NULL);
	mutex_unlock(&sessions_lock);
	return err;
}

static bool perfnet_session_offer(struct perfnet_session *session, struct perfnet_conn *conn,
				  const u8 *resume)
{
	bool match;

	mutex_lock(&session->lock);
	match = session->rec && !memcmp(session->rec->id, resume, PERFNET_ID_SIZE);
	if (match) {
		perfnet_conn_free(session->offered);
		WRITE_ONCE(session->offered, conn);
		perfnet_os_wake(session->waker, PERFNET_WAKEUP_STATE);
	}
	mutex_unlock(&session->lock);
	return match;
}

int perfnet_sessions_accept(struct perfnet_conn *conn, const u8 resume[PERFNET_ID_SIZE],
			    struct perfnet_onetime *onetime)
{
	struct perfnet_session *session;
	int err = 0, count = 0;

	mutex_lock(&sessions_lock);
	for (session = sessions; session; session = session->next) {
		/* A key opens only the sessions that it began. */
		if (session->dials || session->onetime != onetime || READ_ONCE(session->done))
			continue;
		if (perfnet_session_offer(session, conn, resume))
			goto out;
		count++;
	}
	if (onetime && onetime->used) {
		err = -EKEYEXPIRED;
		goto out;
	}

	err = count < PERFNET_MAX_SESSIONS ? perfnet_sessions_start(&conn->peer, conn, onetime) :
					     -EUSERS;
	if (onetime) {
		onetime->used = true;
		/* After a failure, the key's listener stays long enough to deliver the refusal. */
		onetime->set_expiry(onetime, err ? perfnet_patience_ms() : PERFNET_NEVER);
	}
out:
	mutex_unlock(&sessions_lock);
	return err;
}

void perfnet_sessions_end(const struct perfnet_onetime *onetime, bool only_dialling)
{
	struct perfnet_session *session;

	mutex_lock(&sessions_lock);
	for (session = sessions; session; session = session->next) {
		if ((onetime && session->onetime != onetime) || (only_dialling && !session->dials))
			continue;
		WRITE_ONCE(session->ending, true);
		perfnet_os_wake(session->waker, PERFNET_WAKEUP_STATE);
	}
	mutex_unlock(&sessions_lock);
}

bool perfnet_sessions_check_ending(const struct perfnet_onetime *onetime, bool abort)
{
	struct perfnet_session *session;
	bool found = false;

	mutex_lock(&sessions_lock);
	for (session = sessions; session; session = session->next) {
		if (session->onetime != onetime || !READ_ONCE(session->ending))
			continue;
		if (abort) {
			WRITE_ONCE(session->aborted, true);
			perfnet_os_wake(session->waker, PERFNET_WAKEUP_STATE);
		}
		found = true;
	}
	mutex_unlock(&sessions_lock);
	return found;
}

static const char *perfnet_session_state(const struct perfnet_session *session)
{
	if (READ_ONCE(session->ending))
		return "ending";
	if (READ_ONCE(session->cut))
		return "waiting to resume";
	if (session->rec)
		return READ_ONCE(session->rec->running) ? "recording" : "starting";
	return session->conn ? "connected" : "calling";
}

void perfnet_sessions_show(struct perfnet_buffer *out)
{
	struct perfnet_session *session;

	mutex_lock(&sessions_lock);
	for (session = sessions; session; session = session->next) {
		mutex_lock(&session->lock);
		perfnet_printf(out, "\nlink: %s %s\nstate: %s\n", session->dials ? "to" : "from",
			       session->peer.name, perfnet_session_state(session));
		if (session->rec && READ_ONCE(session->priority.starved))
			perfnet_printf(out, "sender: ordinary priority, after a second without a CPU\n");
		if (session->rec)
			perfnet_recording_show(session->rec, out);
		mutex_unlock(&session->lock);
	}
	mutex_unlock(&sessions_lock);
}
