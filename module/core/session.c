// SPDX-License-Identifier: GPL-2.0
#include "core/dialler.h"
#include "core/dispatch.h"
#include "core/log.h"
#include "core/settings.h"

#define IDLE_MS		1000
#define LINGER_MS	2000
#define ACKS_AT_ONCE	64

/* The wake-ups that can be acted on without sending. */
#define LOCAL_WAKEUPS	(PERFNET_WAKEUP_BIT(SOCKET) | PERFNET_WAKEUP_BIT(STATE) | \
			 PERFNET_WAKEUP_BIT(HOTPLUG))

static u64 perfnet_session_take_drained(struct perfnet_session *session)
{
	return session->conn ? perfnet_conn_take_drained(session->conn) : 0;
}

/* insmod waits for the events to run, and long replies come before that. */
static void perfnet_session_note_start(struct perfnet_session *session)
{
	if (session->dials && !(session->rec && session->rec->running) &&
	    perfnet_session_take_drained(session))
		perfnet_os_dial_event(PERFNET_DIAL_PROGRESS);
}

/*
 * Every wait for the host goes through here. Only these waits count against
 * patience_ms=, since a long RCU grace period of ours is not the host's fault.
 */
static void perfnet_session_sleep(struct perfnet_session *session, unsigned int mask, u64 until)
{
	u64 start, left;

	perfnet_priority_refresh(&session->priority);
	if (!READ_ONCE(session->ending)) {
		perfnet_os_sleep(session->waker, mask, until);
		perfnet_session_note_start(session);
		return;
	}

	left = perfnet_patience_left(&session->patience);
	if (!left) {
		WRITE_ONCE(session->aborted, true);
		return;
	}
	start = perfnet_os_now_ms();
	perfnet_os_sleep(session->waker, mask, min(until, start + left));
	perfnet_patience_count(&session->patience, start, perfnet_session_take_drained(session));
}

/* Sleeps for a tick whatever happens, so that a real-time thread leaves its CPU. */
static void perfnet_session_throttle(struct perfnet_session *session)
{
	perfnet_session_sleep(session, 0, perfnet_os_now_ms() + PERFNET_TICK_MS);
}

/* Sleeps, then does the work that must not wait for the socket. Safe in the middle of a send. */
static void perfnet_session_wait(struct perfnet_session *session, unsigned int mask, u64 until)
{
	struct perfnet_waker *waker = session->waker;

	if (session->rec)
		until = min(until, perfnet_pinned_due(&session->rec->pinned));
	perfnet_session_sleep(session, mask, until);
	perfnet_os_take_wakeup(waker, PERFNET_WAKEUP_STATE);
	if (session->rec) {
		perfnet_recording_poll(session->rec, READ_ONCE(session->ending));
		return;
	}

	/* A recording that has ended may have left these bits set. */
	perfnet_os_take_wakeup(waker, PERFNET_WAKEUP_RING);
	perfnet_os_take_wakeup(waker, PERFNET_WAKEUP_MMAP);
	perfnet_os_take_wakeup(waker, PERFNET_WAKEUP_HOTPLUG);
}

void perfnet_session_set_recording(struct perfnet_session *session, struct perfnet_recording *rec)
{
	struct perfnet_recording *old = session->rec;

	mutex_lock(&session->lock);
	session->rec = rec;
	WRITE_ONCE(session->cut, false);
	mutex_unlock(&session->lock);
	perfnet_priority_set(&session->priority, session->thread, false);
	perfnet_recording_free(old);
}

static void perfnet_session_abandon(struct perfnet_session *session, const char *why)
{
	if (!session->rec)
		return;

	perfnet_log("the recording for %s is cut short: %s", session->peer.name, why);
	perfnet_session_set_recording(session, NULL);
}

static void perfnet_session_expire(struct perfnet_session *session)
{
	if (session->cut && perfnet_os_now_ms() >= session->resume_deadline)
		perfnet_session_abandon(session, "the host did not come back");
}

bool perfnet_session_over(const struct perfnet_session *session)
{
	if (READ_ONCE(session->aborted))
		return true;
	return !session->rec && (!session->dials || READ_ONCE(session->ending));
}

void perfnet_session_idle(struct perfnet_session *session, u64 until)
{
	u64 next_poll = perfnet_os_now_ms() + IDLE_MS;

	if (session->cut) {
		until = min(until, next_poll);
		until = min(until, session->resume_deadline);
	}
	perfnet_session_wait(session, LOCAL_WAKEUPS, until);
	perfnet_os_take_wakeup(session->waker, PERFNET_WAKEUP_SOCKET);
	perfnet_session_expire(session);
}

static int perfnet_session_check_link(const struct perfnet_session *session)
{
	if (READ_ONCE(session->aborted))
		return -ECANCELED;
	/* The host has dialled again, so this connection is dead. */
	if (READ_ONCE(session->offered))
		return -ECONNRESET;
	if (perfnet_os_now_ms() >= session->conn->last_received_ms + perfnet_silence_ms())
		return -ETIMEDOUT;
	return 0;
}

/* Takes acks, and one request at the most. It sets the SOCKET bit again if more may be there. */
static int perfnet_session_receive(struct perfnet_session *session, bool acks_only)
{
	struct perfnet_incoming frame;
	int budget = ACKS_AT_ONCE;
	int ret;

	if (!perfnet_os_take_wakeup(session->waker, PERFNET_WAKEUP_SOCKET))
		return 0;

	do {
		ret = perfnet_conn_receive(session->conn, &frame, acks_only);
		if (ret <= 0)
			return ret;
		ret = perfnet_dispatch(session, &frame);
	} while (!ret && !perfnet_is_request(frame.type) && --budget);

	if (!budget)
		perfnet_session_throttle(session);
	perfnet_os_wake(session->waker, PERFNET_WAKEUP_SOCKET);
	return ret;
}

/* The socket is full. Acks still free ring space, and the order to end is still heard. */
static int perfnet_session_stalled(void *owner)
{
	struct perfnet_session *session = owner;
	struct perfnet_conn *conn = session->conn;

	/* If the socket claims to have room, TCP is short of memory, and would wake us at once. */
	if (session->stalled_at != conn->bytes_sent)
		perfnet_session_progress(session);
	else if (perfnet_os_socket_writable(conn->sock))
		perfnet_session_throttle(session);
	session->stalled_at = conn->bytes_sent;
	session->was_stalled = true;

	perfnet_session_wait(session, LOCAL_WAKEUPS, perfnet_os_now_ms() + IDLE_MS);
	if (session->rec)
		perfnet_pace_take_mmap_wakeup(&session->rec->pace);
	return perfnet_session_receive(session, true) ?: perfnet_session_check_link(session);
}

/* Whether the host has yet to be told that the recording ends. */
static bool perfnet_session_end_is_news(const struct perfnet_session *session)
{
	const struct perfnet_recording *rec = session->rec;

	return rec && rec->ending && !(le32_to_cpu(rec->reported.flags) & PERFNET_STATE_ENDING);
}

/* Sends what is due, and says when to call again. */
static int perfnet_session_transmit(struct perfnet_session *session, u64 *until)
{
	struct perfnet_conn *conn = session->conn;
	u64 now = perfnet_os_now_ms();
	bool heartbeat = now >= conn->last_sent_ms + PERFNET_HEARTBEAT_MS || conn->owes_heartbeat;
	const struct perfnet_value no_time = {};
	int err = perfnet_session_check_link(session);

	*until = now + IDLE_MS;
	conn->owes_heartbeat = false;
	conn->beating = heartbeat && !(perfnet_session_streams(session) &&
				       perfnet_session_end_is_news(session));
	if (!err && perfnet_session_streams(session))
		err = perfnet_recording_send(session->rec, conn, heartbeat, until);
	else if (!err && heartbeat)
		err = perfnet_conn_send(conn, PERFNET_ROUND, &no_time, sizeof(no_time), false);
	conn->beating = false;
	return err;
}

static unsigned int perfnet_session_wakeups(const struct perfnet_session *session)
{
	if (session->cut)
		return LOCAL_WAKEUPS;
	return session->rec ? perfnet_pace_wakeups(&session->rec->pace) : PERFNET_ALL_WAKEUPS;
}

int perfnet_session_yield(struct perfnet_session *session)
{
	u64 unused;

	if (session->yield_error)
		return session->yield_error;

	perfnet_session_progress(session);
	session->conn->last_received_ms = perfnet_os_now_ms();
	perfnet_session_wait(session, perfnet_session_wakeups(session), 0);
	session->yield_error = perfnet_session_receive(session, true) ?:
			       perfnet_session_transmit(session, &unused);
	return session->yield_error;
}

/* Lets the host close first, since our last frame may be the reply to its END. */
static void perfnet_session_linger(struct perfnet_session *session)
{
	struct perfnet_conn *conn = session->conn;
	u64 deadline = conn->last_sent_ms + LINGER_MS;

	perfnet_os.shutdown(conn->sock);
	while (!perfnet_conn_drain(conn, session->waker) && !READ_ONCE(session->aborted) &&
	       perfnet_os_now_ms() < deadline) {
		u64 drained = conn->drained;

		perfnet_session_idle(session, deadline);
		if (conn->drained != drained && conn->drained != conn->news_end)
			deadline = perfnet_os_now_ms() + LINGER_MS;
	}
}

/* Returns 0 when the session ends, or else the error that broke the link. */
static int perfnet_session_serve(struct perfnet_session *session)
{
	for (;;) {
		int err = perfnet_session_receive(session, false);
		u64 until;

		if (err)
			return err;

		perfnet_session_expire(session);
		if (!session->rec && READ_ONCE(session->ending))
			break;

		err = perfnet_session_transmit(session, &until);
		if (err)
			return err;

		/* A stalled send takes the SOCKET bit, but leaves requests in the queue. */
		if (session->was_stalled)
			perfnet_os_wake(session->waker, PERFNET_WAKEUP_SOCKET);
		session->was_stalled = false;
		perfnet_session_wait(session, perfnet_session_wakeups(session), until);
	}

	if (perfnet_os.shutdown)
		perfnet_session_linger(session);
	return 0;
}

static void perfnet_session_set_conn(struct perfnet_session *session, struct perfnet_conn *conn)
{
	struct perfnet_conn *old = session->conn;

	mutex_lock(&session->lock);
	session->conn = conn;
	if (conn)
		session->peer = conn->peer;
	mutex_unlock(&session->lock);
	if (old)
		session->left_queued = perfnet_os_socket_queued(old->sock);
	perfnet_conn_free(old);

	if (conn) {
		conn->owner = session;
		conn->stalled = perfnet_session_stalled;
		/* A host that greets and then hangs up, time after time, makes no progress. */
		conn->drained = conn->news_end;
		session->stalled_at = 0;
		session->yield_error = 0;
		perfnet_os_socket_watch(conn->sock, session->waker);
	}
}

static struct perfnet_conn *perfnet_session_await_host(struct perfnet_session *session)
{
	struct perfnet_conn *conn;

	for (;;) {
		mutex_lock(&session->lock);
		conn = session->offered;
		WRITE_ONCE(session->offered, NULL);
		mutex_unlock(&session->lock);
		if (conn || perfnet_session_over(session))
			return conn;
		perfnet_session_idle(session, PERFNET_NEVER);
	}
}

static void perfnet_session_link_lost(struct perfnet_session *session, int err)
{
	const char *peer = session->peer.name;

	if (err == -EBADMSG)
		perfnet_log("dropped %s: a frame was altered or replayed", peer);
	else if (err == -EMSGSIZE)
		perfnet_log("dropped %s: a frame is above the limit of 128 KiB", peer);
	else if (err == -ERANGE)
		perfnet_log("dropped %s: it acked bytes that were never sent", peer);
	else if (perfnet_session_streams(session))
		perfnet_log_quietly("lost the link to %s (" PERFNET_PE ")", peer, perfnet_pe(err));

	/* After the other faults the host may resume, since an outsider can break a seal. */
	if (err == -ERANGE)
		perfnet_session_set_recording(session, NULL);

	if (perfnet_session_streams(session)) {
		session->resume_deadline = perfnet_os_now_ms() + session->rec->resume_ms;
		perfnet_mmap_watch_pause(&session->rec->pace.mmap_watch, true);
		WRITE_ONCE(session->cut, true);
	}
}

void perfnet_session_main(void *data)
{
	struct perfnet_session *session = data;
	char why[160];

	for (;;) {
		struct perfnet_conn *conn = session->dials ? perfnet_dial(session) :
							     perfnet_session_await_host(session);

		if (!conn)
			break;
		perfnet_session_set_conn(session, conn);
		perfnet_session_link_lost(session, perfnet_session_serve(session));
		perfnet_session_set_conn(session, NULL);
	}
	perfnet_patience_explain(&session->patience, session->left_queued, why, sizeof(why));
	perfnet_session_abandon(session, why);

	perfnet_priority_exit(&session->priority);
	WRITE_ONCE(session->done, true);
	perfnet_os_session_done();
}
