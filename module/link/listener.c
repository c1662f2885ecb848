// SPDX-License-Identifier: GPL-2.0
#include <linux/kthread.h>
#include <linux/sched/task.h>
#include <net/sock.h>

#include "link/greeting.h"
#include "link/listener.h"
#include "link/once.h"
#include "link/session.h"
#include "log.h"
#include "params.h"

#define SLOTS	32
#define BACKLOG	256

struct perfnet_listener {
	struct perfnet_once *once;
	struct socket *sock;
	struct task_struct *task;
	struct perfnet_waker waker;
	struct perfnet_watch watch;
	struct perfnet_greeting slots[SLOTS];	/* free when conn is NULL */
};

static void vacate(struct perfnet_greeting *slot)
{
	perfnet_conn_free(slot->conn);
	slot->conn = NULL;
}

/* A caller that has had its refusal counts least, then one that has not said hello. */
static int worth(const struct perfnet_greeting *slot)
{
	if (slot->turned_away)
		return 0;
	return slot->received < sizeof(struct perfnet_hello) ? 1 : 2;
}

/* A crowd of idle callers must not lock a host out: the least worth, then the oldest, goes. */
static struct perfnet_greeting *claim_slot(struct perfnet_listener *listener)
{
	struct perfnet_greeting *slot, *victim = listener->slots;

	for (slot = listener->slots; slot < listener->slots + SLOTS; slot++) {
		int lead = worth(slot) - worth(victim);

		if (!slot->conn)
			return slot;
		if (lead < 0 || (!lead && time_before(slot->began, victim->began)))
			victim = slot;
	}
	vacate(victim);
	return victim;
}

static int accept_one(struct perfnet_listener *listener)
{
	const u8 *key = listener->once ? perfnet_once_key(listener->once) : NULL;
	union perfnet_address peer = {};
	struct perfnet_greeting *slot;
	struct perfnet_conn *conn;
	struct socket *sock;
	int err;

	err = kernel_accept(listener->sock, &sock, O_NONBLOCK);
	if (err)
		return err;

	kernel_getpeername(sock, &peer.any);
	conn = perfnet_conn_new(sock, &peer);
	if (IS_ERR(conn))
		return PTR_ERR(conn);

	slot = claim_slot(listener);
	perfnet_conn_watch(conn, &listener->waker);
	if (perfnet_greeting_start(slot, conn, NULL, key) ||
	    !(le16_to_cpu(slot->ours.flags) & PERFNET_HELLO_KEYED))
		vacate(slot);
	return 0;
}

/* The host takes this as the answer to its first request. */
static int turn_away(struct perfnet_greeting *slot, int err)
{
	struct perfnet_request req = {};

	perfnet_refuse_host(&req, err);
	perfnet_log("refused %pISpc: %s", &slot->conn->peer, req.why);
	perfnet_request_set_error(&req, err);
	err = req.out.error ?:
	      perfnet_conn_send(slot->conn, PERFNET_ERROR, req.out.data, req.out.len, false);
	perfnet_buffer_free(&req.out);

	slot->turned_away = true;
	slot->deadline = jiffies + perfnet_patience();
	return err;
}

/* Our close is a reset, which drops a refusal that TCP has yet to send. So the host goes first. */
static int see_off(struct perfnet_listener *listener, struct perfnet_greeting *slot)
{
	u8 unwanted[256];
	int got = perfnet_conn_read(slot->conn, unwanted, sizeof(unwanted));

	if (got > 0)
		perfnet_wake(&listener->waker, PERFNET_NEWS_SOCKET);
	return time_after_eq(jiffies, slot->deadline) ? -ETIMEDOUT : min(got, 0);
}

static int hand_over(struct perfnet_listener *listener, struct perfnet_greeting *slot)
{
	int err;

	perfnet_conn_watch(slot->conn, NULL);
	err = perfnet_session_accept(slot->conn, slot->theirs.hello.resume, listener->once);
	if (!err) {
		slot->conn = NULL;
		return 0;
	}
	perfnet_conn_watch(slot->conn, &listener->waker);
	return turn_away(slot, err);
}

static void step(struct perfnet_listener *listener, struct perfnet_greeting *slot)
{
	int ret = slot->turned_away ? see_off(listener, slot) : perfnet_greeting_step(slot);

	if (ret > 0)
		ret = hand_over(listener, slot);
	if (ret < 0)
		vacate(slot);
}

static int listener_main(void *data)
{
	struct perfnet_listener *listener = data;
	struct perfnet_greeting *slot;

	while (!test_bit(PERFNET_NEWS_STATE, &listener->waker.news)) {
		unsigned long until = jiffies + MAX_JIFFY_OFFSET;
		int err;

		/* After a success, the new connection's watch brings us back for the next. */
		perfnet_take_news(&listener->waker, PERFNET_NEWS_SOCKET);
		err = accept_one(listener);
		if (err && err != -EAGAIN)
			until = jiffies + HZ / 10;

		for (slot = listener->slots; slot < listener->slots + SLOTS; slot++) {
			if (slot->conn)
				step(listener, slot);
			if (slot->conn)
				until = perfnet_sooner(until, slot->deadline);
		}
		perfnet_sleep(&listener->waker, ~0UL, until);
	}
	return 0;
}

static int open_port(struct perfnet_listener *listener, const union perfnet_address *address)
{
	struct socket *sock = perfnet_socket_new(address);

	if (IS_ERR(sock))
		return PTR_ERR(sock);

	listener->sock = sock;
	sock_set_reuseaddr(sock->sk);
	perfnet_watch_start(&listener->watch, sk_sleep(sock->sk), &listener->waker,
			    PERFNET_NEWS_SOCKET);
	return kernel_bind(sock, (void *)address, perfnet_address_len(address)) ?:
	       kernel_listen(sock, BACKLOG);
}

static int start_greeter(struct perfnet_listener *listener)
{
	struct task_struct *task = kthread_create(listener_main, listener, "perfnet-listen");

	if (IS_ERR(task))
		return PTR_ERR(task);
	listener->task = get_task_struct(task);
	wake_up_process(task);
	return 0;
}

struct perfnet_listener *perfnet_listener_new(const union perfnet_address *address,
					      struct perfnet_once *once)
{
	struct perfnet_listener *listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	int err;

	if (!listener)
		return ERR_PTR(-ENOMEM);

	listener->once = once;
	perfnet_waker_init(&listener->waker);
	err = open_port(listener, address) ?: start_greeter(listener);
	if (err) {
		perfnet_listener_free(listener);
		return ERR_PTR(err);
	}
	return listener;
}

void perfnet_listener_address(struct perfnet_listener *listener, union perfnet_address *address)
{
	kernel_getsockname(listener->sock, &address->any);
}

void perfnet_listener_free(struct perfnet_listener *listener)
{
	int i;

	if (!listener)
		return;

	if (listener->task) {
		perfnet_wake(&listener->waker, PERFNET_NEWS_STATE);
		kthread_stop(listener->task);
		put_task_struct(listener->task);
	}
	for (i = 0; i < SLOTS; i++)
		vacate(&listener->slots[i]);
	perfnet_watch_stop(&listener->watch);
	if (listener->sock)
		sock_release(listener->sock);
	kfree(listener);
}
