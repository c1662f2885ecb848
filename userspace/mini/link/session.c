// SPDX-License-Identifier: GPL-2.0
/* A session's thread. */
#include <sched.h>
#include <sys/eventfd.h>

#include "mini/link/dialler.h"
#include "mini/log.h"
#include "mini/params.h"

#define ACKS_AT_ONCE	64
#define LOOK_MS		1000

enum { SOCKET, BELL, RECORDING, NR_FDS };

/* Real-time while it only sends, or a ring would overflow during another task's time slice. */
void session_set_urgent(struct session *session, bool urgent)
{
	const struct sched_param priority = { .sched_priority = urgent };

	if (urgent != session->urgent)
		pthread_setschedparam(pthread_self(), urgent ? SCHED_FIFO : SCHED_OTHER, &priority);
	session->urgent = urgent;
}

void session_set_recording(struct session *session, struct recording *recording)
{
	struct recording *old = session->recording;

	session->recording = recording;
	session->cut = false;
	session_set_urgent(session, false);
	sessions_note_recording(session);
	recording_free(old);
}

static void abandon(struct session *session, const char *why)
{
	if (session->recording) {
		log_error("the recording for %s is cut short: %s", session->peer.name, why);
		session_set_recording(session, NULL);
	}
}

bool session_over(const struct session *session)
{
	return session->aborted || (!session->recording && (!session->dials || session->ending));
}

/* Then does what must not wait for the socket. Returns what happened to @fd. */
static short sleep_on(struct session *session, int fd, short events, bool can_send, u64 until)
{
	struct recording *rec = session->recording;
	struct pollfd fds[NR_FDS + RECORDING_FDS] = {
		[SOCKET] = { fd, events, 0 },
		[BELL] = { session->bell, POLLIN, 0 },
	};
	eventfd_t unused;

	if (rec)
		recording_prepare(rec, can_send, fds + RECORDING);
	pthread_mutex_unlock(&session->lock);
	poll(fds, RECORDING + (rec ? RECORDING_FDS : 0), timeout_for(until));
	pthread_mutex_lock(&session->lock);

	if (fds[BELL].revents)
		eventfd_read(session->bell, &unused);
	if (rec)
		recording_tend(rec, fds + RECORDING, session->ending);
	return fds[SOCKET].revents;
}

static void expire(struct session *session)
{
	if (session->cut && now_ms() >= session->expires)
		abandon(session, "the host did not come back");
}

bool session_idle(struct session *session, int fd, short events, u64 until)
{
	bool ready;

	if (session->cut)
		until = MIN(until, MIN(session->expires, now_ms() + LOOK_MS));
	ready = sleep_on(session, fd, events, false, until);
	expire(session);
	return ready;
}

static int check_link(const struct session *session)
{
	if (session->aborted)
		return -ECANCELED;
	if (session->offered)
		return -ECONNRESET;	/* the host has dialled again */
	if (now_ms() >= session->conn->heard + params.silence_ms)
		return -ETIMEDOUT;
	return session->conn->error;
}

/* Serves one request at the most. */
static int receive(struct session *session, bool acks_only)
{
	struct perfnet_incoming frame;

	/* A request that was passed over is no longer in the socket, to wake us. */
	session->has_input = true;
	for (int i = 0; i < ACKS_AT_ONCE; i++) {
		int ret = conn_receive(session->conn, &frame, acks_only);

		if (ret <= 0) {
			session->has_input = acks_only;
			return ret;
		}
		ret = session_handle(session, &frame);
		if (ret || perfnet_request_known(frame.type))
			return ret;
	}

	/* A flood must not keep a real-time thread on its CPU. */
	usleep(1000);
	return 0;
}

/* The socket is full. Acks still free ring space, and a signal still stops the events. */
static int stalled(void *owner)
{
	struct session *session = owner;
	struct conn *conn = session->conn;
	short events;

	if (session->stalled_at != conn->bytes_sent)
		session_progress(session);
	else
		usleep(1000);	/* short of memory, TCP reports room that it will not give */
	session->stalled_at = conn->bytes_sent;

	events = sleep_on(session, conn->fd, POLLOUT | (conn->clogged ? 0 : POLLIN), false,
			  now_ms() + LOOK_MS);
	return (events & ~POLLOUT ? receive(session, true) : 0) ?: check_link(session);
}

static bool is_streaming(const struct session *session)
{
	return session->recording && !session->cut;
}

/* Sends what is due, and says when to look again. */
static int transmit(struct session *session, u64 *until)
{
	struct conn *conn = session->conn;
	bool quiet = now_ms() >= conn->spoke + PERFNET_HEARTBEAT_MS;
	const struct perfnet_value no_time = {};
	int err = check_link(session);

	*until = now_ms() + LOOK_MS;
	if (!err && is_streaming(session))
		return recording_send(session->recording, conn, quiet, until);
	if (!err && quiet)
		return conn_send(conn, PERFNET_ROUND, &no_time, sizeof(no_time), false);
	return err;
}

int session_keep_up(void *data)
{
	struct session *session = data;
	struct conn *conn = session->conn;
	u64 unused;

	session_progress(session);
	conn->heard = now_ms();
	sleep_on(session, -1, 0, is_streaming(session), 0);
	conn->error = conn->error ?: receive(session, true) ?: transmit(session, &unused);
	return conn->error;
}

/* The last frame may be the reply to END, or a refusal. */
static void part(struct session *session)
{
	struct conn *conn = session->conn;
	u64 deadline = conn_part(conn);

	while (!conn_parted(conn) && !session->aborted && now_ms() < deadline)
		sleep_on(session, conn->fd, POLLIN, false, deadline);
}

static int serve(struct session *session)
{
	session->conn->stalled = stalled;
	session->conn->owner = session;
	session->has_input = true;

	for (;;) {
		int err = session->has_input ? receive(session, false) : 0;
		u64 until;

		expire(session);
		if (!err && !session->recording && session->ending) {
			part(session);
			return 0;
		}

		err = err ?: transmit(session, &until);
		if (err)
			return err;
		if (sleep_on(session, session->conn->fd, POLLIN, is_streaming(session),
			     session->has_input ? 0 : until))
			session->has_input = true;
	}
}

static void link_lost(struct session *session, int err)
{
	if (perfnet_link_fault(err))
		log_error("dropped %s: %s", session->peer.name, perfnet_link_fault(err));
	else if (is_streaming(session))
		log_quietly("lost the link to %s: %s", session->peer.name, strerror(-err));

	/* After any other fault the host may resume, since an outsider can break a seal. */
	if (err == -ERANGE)
		session_set_recording(session, NULL);

	if (is_streaming(session)) {
		session->cut = true;
		session->expires = now_ms() + session->recording->resume_ms;
	}
}

static struct conn *await_host(struct session *session)
{
	while (!session->offered && !session_over(session))
		session_idle(session, -1, 0, NEVER);
	return atomic_exchange(&session->offered, NULL);
}

void session_run(struct session *session)
{
	pthread_mutex_lock(&session->lock);
	while ((session->conn = session->dials ? dial(session) : await_host(session))) {
		session->peer = session->conn->peer;
		link_lost(session, serve(session));
		conn_free(session->conn);
		session->conn = NULL;
		kallsyms_close(&session->kallsyms);
	}
	abandon(session, "the host made no progress in time");
	pthread_mutex_unlock(&session->lock);
}
