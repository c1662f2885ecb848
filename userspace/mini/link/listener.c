// SPDX-License-Identifier: GPL-2.0
#include "mini/link/greeting.h"
#include "mini/link/listener.h"
#include "mini/link/session.h"

#define BACKLOG		256
#define RETRY_MS	100

struct caller {
	struct greeting greeting;	/* the slot is free when this has no conn */
	bool refused;			/* and kept until it has read why */
};

static int door = -1;
static u64 closed_until;	/* after an accept that failed */
static struct caller callers[LISTENER_SLOTS];

int listener_open(const struct address *address)
{
	struct address bound = *address;
	socklen_t len = address_len(address);

	door = socket_new(address);
	if (door < 0)
		return door;

	setsockopt(door, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (bind(door, &address->any, len) || listen(door, BACKLOG) ||
	    getsockname(door, &bound.any, &len))
		return -errno;
	return address_port(&bound);
}

u64 listener_prepare(struct pollfd fds[LISTENER_FDS])
{
	bool open = now_ms() >= closed_until;
	u64 until = open ? NEVER : closed_until;

	for (int i = 0; i < LISTENER_SLOTS; i++) {
		const struct greeting *greeting = &callers[i].greeting;

		fds[i] = (struct pollfd) { greeting->conn ? greeting->conn->fd : -1, POLLIN, 0 };
		if (greeting->conn)
			until = MIN(until, greeting->deadline);
	}
	fds[LISTENER_SLOTS] = (struct pollfd) { open ? door : -1, POLLIN, 0 };
	return until;
}

static void vacate(struct caller *caller)
{
	conn_free(caller->greeting.conn);
	*caller = (struct caller) {};
}

/* A crowd must not lock a host out: refused callers make room first, then silent ones. */
static u64 worth(const struct caller *caller)
{
	const struct greeting *greeting = &caller->greeting;
	u64 rank = greeting->received < sizeof(struct perfnet_hello) ? 1 : 2;

	if (!greeting->conn)
		return 0;
	return (caller->refused ? 0 : rank << 62) | greeting->deadline;
}

static void accept_one(void)
{
	struct caller *caller = callers;
	struct address peer = {};
	socklen_t len = sizeof(peer.v6);
	int fd = accept4(door, &peer.any, &len, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct conn *conn;

	if (fd < 0) {
		closed_until = now_ms() + RETRY_MS;
		return;
	}

	for (int i = 1; i < LISTENER_SLOTS; i++) {
		if (worth(&callers[i]) < worth(caller))
			caller = &callers[i];
	}
	vacate(caller);
	address_set_name(&peer);
	conn = conn_new(fd, &peer);
	if (conn && greeting_start(&caller->greeting, conn, NULL))
		vacate(caller);
}

/* Returns false when the caller needs its slot no more. */
static bool attend(struct caller *caller)
{
	struct greeting *greeting = &caller->greeting;
	int ret;

	if (caller->refused)
		return !conn_parted(greeting->conn) && now_ms() < greeting->deadline;

	ret = greeting_step(greeting);
	if (ret <= 0)
		return !ret;

	if (sessions_accept(greeting->conn, greeting->theirs.hello.resume)) {
		greeting->conn = NULL;
		return false;
	}
	caller->refused = true;
	greeting->deadline = conn_part(greeting->conn);
	return true;
}

void listener_step(const struct pollfd fds[LISTENER_FDS])
{
	for (int i = 0; i < LISTENER_SLOTS; i++) {
		const struct greeting *greeting = &callers[i].greeting;

		if (greeting->conn && (fds[i].revents || now_ms() >= greeting->deadline) &&
		    !attend(&callers[i]))
			vacate(&callers[i]);
	}
	if (fds[LISTENER_SLOTS].revents)
		accept_one();
}
