// SPDX-License-Identifier: GPL-2.0
#include <net/sock.h>
#include <net/tcp_states.h>

#include "link/dialler.h"
#include "link/greeting.h"
#include "log.h"
#include "params.h"
#include "record/recording.h"

#define FIRST_BACKOFF_MS	25U
#define LONGEST_BACKOFF_MS	2000U

/* A lost SYN is sent again after 1 s, then 2 s; after that a new call is sooner. */
#define CONNECT_TIME		(7 * HZ / 2)

enum verdict { NOBODY_WAITS, PENDING, RUNNING, REJECTED };

static atomic_t verdict = ATOMIC_INIT(NOBODY_WAITS);
static DECLARE_WAIT_QUEUE_HEAD(verdict_queue);
static unsigned long last_progress;

static int connect(struct perfnet_session *session, struct perfnet_conn *conn)
{
	unsigned long deadline = jiffies + CONNECT_TIME;
	struct sock *sk = conn->sock->sk;
	int err;

	/* The address parameter's type differs between kernels. */
	err = kernel_connect(conn->sock, (void *)&conn->peer, perfnet_address_len(&conn->peer),
			     O_NONBLOCK);
	if (err != -EINPROGRESS)
		return err;

	while (READ_ONCE(sk->sk_state) == TCP_SYN_SENT) {
		if (perfnet_session_over(session) || time_after_eq(jiffies, deadline))
			return -ETIMEDOUT;
		perfnet_session_idle(session, deadline);
	}
	return sock_error(sk);
}

static int greet(struct perfnet_session *session, struct perfnet_conn *conn)
{
	struct perfnet_greeting greeting;
	int ret;

	ret = perfnet_greeting_start(&greeting, conn,
				     session->recording ? session->recording->id : NULL, NULL);

	/* One call that is never greeted must not use up the time to resume. */
	if (session->cut)
		greeting.deadline = perfnet_sooner(greeting.deadline,
						   jiffies + msecs_to_jiffies(PERFNET_PATIENCE_MS));

	while (!ret) {
		ret = perfnet_session_over(session) ? -ECANCELED : perfnet_greeting_step(&greeting);
		if (!ret)
			perfnet_session_idle(session, greeting.deadline);
	}
	return min(ret, 0);
}

static struct perfnet_conn *call(struct perfnet_session *session)
{
	struct socket *sock = perfnet_socket_new(&session->peer);
	struct perfnet_conn *conn;
	int err;

	conn = IS_ERR(sock) ? ERR_CAST(sock) : perfnet_conn_new(sock, &session->peer);
	err = PTR_ERR_OR_ZERO(conn);
	if (!err) {
		perfnet_conn_watch(conn, &session->waker);
		err = connect(session, conn);
	}
	if (err)
		perfnet_log_quietly("cannot reach %pISpc (%pe)", &session->peer, ERR_PTR(err));
	if (!err && !greet(session, conn))
		return conn;

	perfnet_conn_free(conn);
	return NULL;
}

static void back_off(struct perfnet_session *session)
{
	unsigned long until = jiffies + msecs_to_jiffies(session->backoff_ms);

	while (time_before(jiffies, until) && !perfnet_session_over(session))
		perfnet_session_idle(session, until);
	session->backoff_ms = clamp(2 * session->backoff_ms, FIRST_BACKOFF_MS, LONGEST_BACKOFF_MS);
}

struct perfnet_conn *perfnet_dial(struct perfnet_session *session)
{
	struct perfnet_conn *conn = NULL;

	while (!conn) {
		back_off(session);
		if (perfnet_session_over(session))
			break;
		conn = call(session);
	}
	return conn;
}

void perfnet_dial_progress(void)
{
	WRITE_ONCE(last_progress, jiffies);
}

static bool decide(enum verdict outcome)
{
	if (atomic_cmpxchg(&verdict, PENDING, outcome) != PENDING)
		return false;
	wake_up(&verdict_queue);
	return true;
}

void perfnet_dial_running(struct perfnet_session *session)
{
	session->backoff_ms = 0;
	decide(RUNNING);
}

void perfnet_dial_rejected(struct perfnet_session *session)
{
	/* insmod is about to fail, so do not call again meanwhile. */
	if (decide(REJECTED))
		set_bit(PERFNET_SESSION_ENDING, &session->flags);
}

int perfnet_dial_and_wait(const union perfnet_address *dest)
{
	unsigned long deadline = jiffies + PERFNET_PATIENCE_IN_ALL;
	long left;
	int err;

	atomic_set(&verdict, PENDING);
	perfnet_dial_progress();
	err = perfnet_session_dial(dest);
	if (err)
		return err;

	do {
		left = perfnet_sooner(READ_ONCE(last_progress) + perfnet_patience(), deadline) -
		       jiffies;
	} while (left > 0 &&
		 !wait_event_interruptible_timeout(verdict_queue, atomic_read(&verdict) != PENDING,
						   left));

	switch (atomic_xchg(&verdict, NOBODY_WAITS)) {
	case REJECTED:
		return -EINVAL;
	case PENDING:
		pr_info("no receiver has answered at %pISpc; recording starts when one does\n",
			dest);
	}
	return 0;
}
