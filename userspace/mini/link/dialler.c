// SPDX-License-Identifier: GPL-2.0
#include "mini/link/dialler.h"
#include "mini/link/greeting.h"
#include "mini/log.h"
#include "mini/params.h"

#define FIRST_BACKOFF_MS	25
#define LONGEST_BACKOFF_MS	2000
#define CONNECT_MS		3500

enum verdict { SETTLED, UNANSWERED, ANSWERED, REJECTED };

static _Atomic enum verdict verdict;
static u64 answer_due;

static bool change_verdict(enum verdict from, enum verdict to)
{
	return atomic_compare_exchange_strong(&verdict, &from, to);
}

int dial_start(void)
{
	verdict = UNANSWERED;
	answer_due = now_ms() + params.patience_ms;
	return sessions_dial();
}

u64 dial_supervise(void)
{
	if (now_ms() >= answer_due && change_verdict(UNANSWERED, SETTLED))
		log_notice("no receiver has answered at %s; recording starts when one does",
			   params.dest_address.name);
	return verdict == UNANSWERED ? answer_due : NEVER;
}

bool dial_was_rejected(void)
{
	return verdict == REJECTED;
}

void dial_running(struct session *session)
{
	session->backoff_ms = 0;
	verdict = SETTLED;
	log_notice("recording for %s", session->peer.name);
}

void dial_rejected(struct session *session)
{
	if (change_verdict(ANSWERED, REJECTED))
		session->ending = true;
}

static int reach(struct session *session, struct conn *conn)
{
	int err = or_errno(connect(conn->fd, &conn->peer.any, address_len(&conn->peer)));
	u64 deadline = now_ms() + CONNECT_MS;
	socklen_t len = sizeof(err);

	if (err != -EINPROGRESS)
		return err;

	while (!session_idle(session, conn->fd, POLLOUT, deadline)) {
		if (session_over(session) || now_ms() >= deadline)
			return -ETIMEDOUT;
	}
	return getsockopt(conn->fd, SOL_SOCKET, SO_ERROR, &err, &len) ? -errno : -err;
}

static bool greet(struct session *session, struct conn *conn)
{
	struct greeting greeting;
	int ret = greeting_start(&greeting, conn,
				 session->recording ? session->recording->id : NULL);

	while (!ret && !session_over(session)) {
		session_idle(session, conn->fd, POLLIN, greeting.deadline);
		ret = greeting_step(&greeting);
	}
	return ret > 0;
}

static struct conn *call(struct session *session)
{
	int fd = socket_new(&session->peer);
	struct conn *conn = fd < 0 ? NULL : conn_new(fd, &session->peer);
	int err = conn ? reach(session, conn) : MIN(fd, 0) ?: -ENOMEM;

	if (err) {
		log_quietly("cannot reach %s: %s", session->peer.name, strerror(-err));
	} else if (greet(session, conn)) {
		change_verdict(UNANSWERED, ANSWERED);
		return conn;
	}
	conn_free(conn);
	return NULL;
}

struct conn *dial(struct session *session)
{
	u64 next_call = now_ms() + session->backoff_ms;

	while (!session_over(session)) {
		struct conn *conn;

		if (now_ms() < next_call) {
			session_idle(session, -1, 0, next_call);
			continue;
		}
		conn = call(session);
		session->backoff_ms = MIN(2 * session->backoff_ms ?: FIRST_BACKOFF_MS,
					  LONGEST_BACKOFF_MS);
		if (conn)
			return conn;
		next_call = now_ms() + session->backoff_ms;
	}
	return NULL;
}
