// SPDX-License-Identifier: GPL-2.0
/* A session's thread. */
#include <linux/sched/isolation.h>
#include <linux/sched/signal.h>
#include <net/sock.h>

#include "compat/compat.h"
#include "link/dialler.h"
#include "link/session.h"
#include "log.h"
#include "params.h"
#include "record/recording.h"

#define HEARTBEAT	msecs_to_jiffies(PERFNET_HEARTBEAT_MS)

/* The news that can be acted on without sending. */
#define LOCAL_NEWS	(BIT(PERFNET_NEWS_SOCKET) | BIT(PERFNET_NEWS_STATE) | \
			 BIT(PERFNET_NEWS_HOTPLUG))

/*
 * Every wait for the host goes through here, and only these use up rmmod's
 * patience: our own work, such as a long RCU grace period, is not the host's fault.
 */
static void doze(struct perfnet_session *session, unsigned long news, unsigned long until)
{
	unsigned long patience = perfnet_patience();
	unsigned long start = jiffies;

	if (!test_bit(PERFNET_SESSION_ENDING, &session->flags)) {
		perfnet_sleep(&session->waker, news, until);
	} else if (session->waited >= patience) {
		set_bit(PERFNET_SESSION_ABORTED, &session->flags);
	} else {
		perfnet_sleep(&session->waker, news,
			      perfnet_sooner(until, start + patience - session->waited));
		session->waited += jiffies - start;
	}
}

/* Deaf to news, so that a real-time thread leaves its CPU. */
static void nap(struct perfnet_session *session)
{
	doze(session, 0, jiffies + 1);
}

/*
 * A ring overflows while its sender waits for a time slice, so the sender is
 * real-time. Requests can take long, and run at the normal priority.
 */
void perfnet_session_set_urgent(bool urgent)
{
	if (urgent && current->policy != SCHED_FIFO)
		sched_set_fifo_low(current);
	else if (!urgent && current->policy == SCHED_FIFO)
		sched_set_normal(current, 0);
}

void perfnet_session_set_recording(struct perfnet_session *session,
				   struct perfnet_recording *recording)
{
	struct perfnet_recording *old = session->recording;

	mutex_lock(&session->lock);
	session->recording = recording;
	WRITE_ONCE(session->cut, false);
	mutex_unlock(&session->lock);
	perfnet_session_set_urgent(false);
	perfnet_recording_free(old);
}

static void abandon_recording(struct perfnet_session *session, const char *why)
{
	if (!session->recording)
		return;

	perfnet_log("the recording for %pISpc is cut short: %s", &session->peer, why);
	perfnet_session_set_recording(session, NULL);
}

/* What must not wait for the socket. Safe in the middle of a send. */
static void look_around(struct perfnet_session *session)
{
	perfnet_take_news(&session->waker, PERFNET_NEWS_STATE);
	if (session->recording) {
		perfnet_recording_tend(session->recording,
				       test_bit(PERFNET_SESSION_ENDING, &session->flags));
		return;
	}

	/* The last recording's may be left. */
	perfnet_take_news(&session->waker, PERFNET_NEWS_RINGS);
	perfnet_take_news(&session->waker, PERFNET_NEWS_BELL);
	perfnet_take_news(&session->waker, PERFNET_NEWS_HOTPLUG);
}

static void expire(struct perfnet_session *session)
{
	if (session->cut && time_after_eq(jiffies, session->expires))
		abandon_recording(session, "the host did not come back");
}

bool perfnet_session_over(struct perfnet_session *session)
{
	if (test_bit(PERFNET_SESSION_ABORTED, &session->flags))
		return true;
	if (session->recording)
		return false;
	return !session->dials || test_bit(PERFNET_SESSION_ENDING, &session->flags);
}

void perfnet_session_idle(struct perfnet_session *session, unsigned long until)
{
	doze(session, LOCAL_NEWS, session->cut ? perfnet_sooner(until, session->expires) : until);
	perfnet_take_news(&session->waker, PERFNET_NEWS_SOCKET);
	look_around(session);
	expire(session);
}

static int check_link(struct perfnet_session *session)
{
	if (test_bit(PERFNET_SESSION_ABORTED, &session->flags))
		return -ECANCELED;
	/* The host has dialled again, so this connection is dead. */
	if (READ_ONCE(session->offered))
		return -ECONNRESET;
	return time_after_eq(jiffies, session->conn->heard + perfnet_silence()) ? -ETIMEDOUT : 0;
}

/* Handles up to one request. Returns 1 if there may be more to do. */
static int receive(struct perfnet_session *session, bool acks_only)
{
	struct perfnet_incoming frame;
	int budget = 64;
	int ret;

	do {
		ret = perfnet_conn_receive(session->conn, &frame, acks_only);
		if (ret <= 0)
			return ret;
		ret = perfnet_session_handle(session, &frame);
	} while (!ret && !perfnet_request_known(frame.type) && --budget);

	/* A flood of acks. */
	if (!budget)
		nap(session);
	return ret ?: 1;
}

/* The socket is full. Acks still free ring space, and rmmod is still heard. */
static int stalled(struct perfnet_conn *conn)
{
	struct perfnet_session *session = conn->owner;
	int ret;

	/* With room in the socket, TCP is short of memory, and wakes us at once to try again. */
	if (session->stalled_at != conn->bytes_sent)
		perfnet_session_progress(session);
	else if (sk_stream_is_writeable(conn->sock->sk))
		nap(session);
	session->stalled_at = conn->bytes_sent;
	session->was_stalled = true;

	doze(session, LOCAL_NEWS, jiffies + HZ);
	perfnet_take_news(&session->waker, PERFNET_NEWS_SOCKET);
	look_around(session);
	if (session->recording)
		perfnet_pace_hear_bells(session->recording);
	ret = receive(session, true);
	if (ret > 0)
		perfnet_wake(&session->waker, PERFNET_NEWS_SOCKET);
	return ret < 0 ? ret : check_link(session);
}

/* Sends what is due, and says when to look again. */
static int transmit(struct perfnet_session *session, unsigned long *until)
{
	struct perfnet_conn *conn = session->conn;
	bool quiet = time_after_eq(jiffies, conn->spoke + HEARTBEAT);
	struct perfnet_value round = {};

	if (session->recording && !session->cut)
		return perfnet_recording_send(session->recording, conn, quiet, until);

	*until = jiffies + HZ;
	return quiet ? perfnet_conn_send(conn, PERFNET_ROUND, &round, sizeof(round), false) : 0;
}

static int serve(struct perfnet_session *session)
{
	for (;;) {
		unsigned long until = jiffies;
		int ret = 0;

		if (perfnet_take_news(&session->waker, PERFNET_NEWS_SOCKET))
			ret = receive(session, false);
		if (ret < 0)
			return ret;

		look_around(session);
		expire(session);
		if (!session->recording && test_bit(PERFNET_SESSION_ENDING, &session->flags))
			return 0;

		ret = check_link(session) ?: transmit(session, &until) ?: ret;
		if (ret < 0)
			return ret;

		if (ret || session->was_stalled) {
			/* A stalled send takes news, and cannot act on all of it. */
			session->was_stalled = false;
			set_bit(PERFNET_NEWS_SOCKET, &session->waker.news);
		}
		doze(session, session->cut ? LOCAL_NEWS : ~0UL, until);
	}
}

static void set_conn(struct perfnet_session *session, struct perfnet_conn *conn)
{
	struct perfnet_conn *old = session->conn;

	mutex_lock(&session->lock);
	session->conn = conn;
	if (conn)
		session->peer = conn->peer;
	mutex_unlock(&session->lock);
	perfnet_conn_free(old);

	if (conn) {
		conn->owner = session;
		conn->stalled = stalled;
		session->stalled_at = 0;
		perfnet_conn_watch(conn, &session->waker);
	}
}

static struct perfnet_conn *await_host(struct perfnet_session *session)
{
	struct perfnet_conn *conn;

	for (;;) {
		mutex_lock(&session->lock);
		conn = session->offered;
		WRITE_ONCE(session->offered, NULL);
		mutex_unlock(&session->lock);
		if (conn || perfnet_session_over(session))
			return conn;
		perfnet_session_idle(session, session->expires);
	}
}

static void link_lost(struct perfnet_session *session, int err)
{
	const char *fault = perfnet_link_fault(err);

	if (fault)
		perfnet_log("dropped %pISpc: %s", &session->peer, fault);

	/* A broken seal may be an outsider's work, so the host can still resume. */
	if (err == -ERANGE)
		perfnet_session_set_recording(session, NULL);

	if (session->recording && !session->cut) {
		if (!fault)
			perfnet_log_quietly("lost the link to %pISpc (%pe)", &session->peer,
					    ERR_PTR(err));
		session->expires = jiffies + msecs_to_jiffies(session->recording->resume_ms);
		perfnet_pace_mute(session->recording);
		WRITE_ONCE(session->cut, true);
	}
}

/* Those of isolcpus= and those of nohz_full=. */
static void avoid_isolated_cpus(void)
{
	const struct cpumask *scheduled = housekeeping_cpumask(HK_TYPE_DOMAIN);
	cpumask_var_t both;

	set_cpus_allowed_ptr(current, scheduled);
	if (!alloc_cpumask_var(&both, GFP_KERNEL))
		return;
	if (cpumask_and(both, scheduled, housekeeping_cpumask(HK_TYPE_TICK)))
		set_cpus_allowed_ptr(current, both);
	free_cpumask_var(both);
}

int perfnet_session_main(void *data)
{
	struct fs_struct *own_fs = perfnet_borrow_init_root();
	struct perfnet_session *session = data;
	struct perfnet_conn *conn;

	allow_kernel_signal(SIGKILL);
	avoid_isolated_cpus();

	while ((conn = session->dials ? perfnet_dial(session) : await_host(session))) {
		set_conn(session, conn);
		link_lost(session, serve(session));
		set_conn(session, NULL);
	}
	abandon_recording(session, "the host made no progress in time");

	perfnet_return_init_root(own_fs);
	perfnet_session_done(session);
	return 0;
}
