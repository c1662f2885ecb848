// SPDX-License-Identifier: GPL-2.0
#include "core/greeting.h"
#include "core/listener.h"
#include "core/log.h"
#include "core/settings.h"

#define MAX_CALLERS	32
#define ACCEPT_RETRY_MS	100

struct perfnet_caller {
	struct perfnet_greeting greeting;	/* the slot is free when this has no conn */
	u64 serial;
	bool refused;				/* the slot is kept until the host has read why */
};

struct perfnet_listener {
	struct perfnet_onetime *onetime;
	struct perfnet_socket *sock;
	struct perfnet_thread *thread;
	struct perfnet_waker *waker;
	u64 nr_accepted;
	struct perfnet_caller callers[MAX_CALLERS];
};

static void perfnet_caller_drop(struct perfnet_caller *caller)
{
	perfnet_conn_free(caller->greeting.conn);
	memset(caller, 0, sizeof(*caller));
}

/*
 * A crowd of idle callers must not lock a host out, so the lowest rank makes room:
 * free slots, then refused callers, then those that sent no hello, oldest first.
 */
static u64 perfnet_caller_rank(const struct perfnet_caller *caller)
{
	u64 stage = caller->greeting.received < sizeof(struct perfnet_hello) ? 1 : 2;

	if (!caller->greeting.conn)
		return 0;
	return (caller->refused ? 0 : stage << 62) | caller->serial;
}

static int perfnet_listener_accept(struct perfnet_listener *listener)
{
	const u8 *key = listener->onetime ? listener->onetime->key : NULL;
	struct perfnet_caller *caller = listener->callers;
	struct perfnet_address peer = {};
	struct perfnet_conn *conn;
	int i;

	conn = perfnet_conn_new(perfnet_os_socket_accept(listener->sock, &peer), &peer);
	if (IS_ERR(conn))
		return PTR_ERR(conn);
	perfnet_address_set_name(&conn->peer);

	for (i = 1; i < MAX_CALLERS; i++) {
		if (perfnet_caller_rank(&listener->callers[i]) < perfnet_caller_rank(caller))
			caller = &listener->callers[i];
	}
	perfnet_caller_drop(caller);
	caller->serial = ++listener->nr_accepted;

	/* The watch also wakes this thread at once, to accept the next caller. */
	perfnet_os_socket_watch(conn->sock, listener->waker);
	if (perfnet_greeting_start(&caller->greeting, conn, NULL, key) ||
	    !perfnet_hello_is_keyed(&caller->greeting.ours))
		perfnet_caller_drop(caller);
	return 0;
}

/* The host takes the ERROR as the answer to its first request. */
static int perfnet_caller_refuse(struct perfnet_caller *caller, int err)
{
	struct perfnet_conn *conn = caller->greeting.conn;
	struct perfnet_request req = {};

	if (err == -EUSERS)
		perfnet_refuse(&req, err, "the target serves %d hosts already, which is its limit",
			       PERFNET_MAX_SESSIONS);
	else if (err == -EKEYEXPIRED)
		perfnet_refuse(&req, err, "the one-time key has been used");
	else
		perfnet_refuse(&req, err, "the target cannot start a thread (error %d); try again",
			       -err);
	perfnet_log("refused %s: %s", conn->peer.name, req.why);
	err = perfnet_conn_send_error(conn, &req, err);
	perfnet_buffer_free(&req.out);

	if (perfnet_os.shutdown)
		perfnet_os.shutdown(conn->sock);
	caller->refused = true;
	caller->greeting.deadline = perfnet_os_now_ms() + perfnet_patience_ms();
	return err;
}

/* Returns false when the caller needs its slot no more. */
static bool perfnet_caller_step(struct perfnet_listener *listener, struct perfnet_caller *caller)
{
	struct perfnet_greeting *greeting = &caller->greeting;
	struct perfnet_conn *conn = greeting->conn;
	int ret;

	if (caller->refused)
		return !perfnet_conn_drain(conn, listener->waker) &&
		       perfnet_os_now_ms() < greeting->deadline;

	ret = perfnet_greeting_step(greeting);
	if (ret <= 0)
		return !ret;

	perfnet_os_socket_watch(conn->sock, NULL);
	ret = perfnet_sessions_accept(conn, greeting->theirs.hello.resume, listener->onetime);
	if (!ret) {
		greeting->conn = NULL;
		return false;
	}
	perfnet_os_socket_watch(conn->sock, listener->waker);
	return !perfnet_caller_refuse(caller, ret);
}

/* The STATE bit tells the thread to end. */
static void perfnet_listener_main(void *data)
{
	struct perfnet_listener *listener = data;
	struct perfnet_caller *caller;

	while (!perfnet_os_take_wakeup(listener->waker, PERFNET_WAKEUP_STATE)) {
		u64 until = PERFNET_NEVER;
		int err;

		perfnet_os_take_wakeup(listener->waker, PERFNET_WAKEUP_SOCKET);
		err = perfnet_listener_accept(listener);
		if (err && err != -EAGAIN)
			until = perfnet_os_now_ms() + ACCEPT_RETRY_MS;

		for (caller = listener->callers; caller < listener->callers + MAX_CALLERS; caller++) {
			if (!caller->greeting.conn)
				continue;
			if (perfnet_caller_step(listener, caller))
				until = min(until, caller->greeting.deadline);
			else
				perfnet_caller_drop(caller);
		}
		perfnet_os_sleep(listener->waker, PERFNET_ALL_WAKEUPS, until);
	}
}

static int perfnet_listener_start(struct perfnet_listener *listener,
				  struct perfnet_address *address)
{
	struct perfnet_socket *sock = perfnet_os_socket_new(address);
	int err;

	if (IS_ERR(sock))
		return PTR_ERR(sock);
	listener->sock = sock;

	listener->waker = perfnet_os_waker_new();
	err = listener->waker ? perfnet_os_socket_listen(sock, address) : -ENOMEM;
	if (err)
		return err;

	perfnet_address_set_name(address);
	perfnet_os_socket_watch(sock, listener->waker);
	return perfnet_os_thread_start(&listener->thread, perfnet_listener_main, listener,
				       "perfnet-listen");
}

struct perfnet_listener *perfnet_listener_new(struct perfnet_address *address,
					      struct perfnet_onetime *onetime)
{
	struct perfnet_listener *listener = perfnet_zalloc(sizeof(*listener));
	int err;

	if (!listener)
		return ERR_PTR(-ENOMEM);

	listener->onetime = onetime;
	err = perfnet_listener_start(listener, address);
	if (err) {
		perfnet_listener_free(listener);
		return ERR_PTR(err);
	}
	return listener;
}

void perfnet_listener_free(struct perfnet_listener *listener)
{
	int i;

	if (!listener)
		return;

	if (listener->thread) {
		perfnet_os_wake(listener->waker, PERFNET_WAKEUP_STATE);
		perfnet_os_thread_join(listener->thread);
	}
	for (i = 0; i < MAX_CALLERS; i++)
		perfnet_caller_drop(&listener->callers[i]);
	if (listener->sock)
		perfnet_os_socket_free(listener->sock);
	if (listener->waker)
		perfnet_os_waker_free(listener->waker);
	perfnet_free(listener);
}
