// SPDX-License-Identifier: GPL-2.0
#include "core/dialler.h"
#include "core/greeting.h"
#include "core/log.h"
#include "core/settings.h"

#define FIRST_BACKOFF_MS	25U
#define LONGEST_BACKOFF_MS	2000U

/* TCP repeats a lost SYN after 1 s and then 2 s. From then on, a new call is sooner. */
#define CONNECT_MS		3500

static int perfnet_dial_connect(struct perfnet_session *session, struct perfnet_conn *conn)
{
	u64 deadline = perfnet_os_now_ms() + CONNECT_MS;
	int err = perfnet_os_socket_connect(conn->sock, &conn->peer);

	perfnet_os_socket_watch(conn->sock, session->waker);
	while (err == -EINPROGRESS) {
		if (perfnet_session_over(session) || perfnet_os_now_ms() >= deadline)
			return -ETIMEDOUT;
		perfnet_session_idle(session, deadline);
		err = perfnet_os_socket_connected(conn->sock);
	}
	return err;
}

static bool perfnet_dial_greet(struct perfnet_session *session, struct perfnet_conn *conn)
{
	u64 resume_deadline = perfnet_os_now_ms() + PERFNET_PATIENCE_MS;
	struct perfnet_greeting greeting;
	int ret;

	ret = perfnet_greeting_start(&greeting, conn, session->rec ? session->rec->id : NULL, NULL);

	/* With a long patience_ms=, one unanswered call could use up the time to resume. */
	if (session->cut)
		greeting.deadline = min(greeting.deadline, resume_deadline);

	while (!ret && !perfnet_session_over(session)) {
		ret = perfnet_greeting_step(&greeting);
		if (!ret)
			perfnet_session_idle(session, greeting.deadline);
	}
	return ret > 0;
}

static struct perfnet_conn *perfnet_dial_once(struct perfnet_session *session)
{
	const struct perfnet_address *peer = &session->peer;
	struct perfnet_conn *conn = perfnet_conn_new(perfnet_os_socket_new(peer), peer);
	int err = IS_ERR(conn) ? PTR_ERR(conn) : perfnet_dial_connect(session, conn);

	if (err)
		perfnet_log_quietly("cannot reach %s (" PERFNET_PE ")", peer->name,
				    perfnet_pe(err));
	else if (perfnet_dial_greet(session, conn))
		return conn;

	perfnet_conn_free(conn);
	return NULL;
}

static void perfnet_dial_back_off(struct perfnet_session *session)
{
	u64 until = perfnet_os_now_ms() + session->backoff_ms;
	u32 next = 2 * session->backoff_ms ?: FIRST_BACKOFF_MS;

	while (perfnet_os_now_ms() < until && !perfnet_session_over(session))
		perfnet_session_idle(session, until);
	session->backoff_ms = min(next, LONGEST_BACKOFF_MS);
}

struct perfnet_conn *perfnet_dial(struct perfnet_session *session)
{
	struct perfnet_conn *conn = NULL;

	while (!conn) {
		perfnet_dial_back_off(session);
		if (perfnet_session_over(session))
			break;
		conn = perfnet_dial_once(session);
	}
	return conn;
}
