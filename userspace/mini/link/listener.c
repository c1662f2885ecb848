// SPDX-License-Identifier: GPL-2.0
#include "mini/link/greeting.h"
#include "mini/link/listener.h"
#include "mini/link/session.h"

#define BACKLOG		256
#define RETRY_MS	100

static int door = -1;
static u64 closed_until;			/* after an accept that failed */
static struct greeting slots[LISTENER_SLOTS];	/* free when conn is NULL */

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
		fds[i] = (struct pollfd) { slots[i].conn ? slots[i].conn->fd : -1, POLLIN, 0 };
		if (slots[i].conn)
			until = MIN(until, slots[i].deadline);
	}
	fds[LISTENER_SLOTS] = (struct pollfd) { open ? door : -1, POLLIN, 0 };
	return until;
}

static void vacate(struct greeting *slot)
{
	conn_free(slot->conn);
	slot->conn = NULL;
}

/* Idle callers must not lock a host out, so those that sent a hello make room last. */
static u64 worth(const struct greeting *slot)
{
	if (!slot->conn)
		return 0;
	return slot->deadline | (u64)(slot->received >= sizeof(struct perfnet_hello)) << 63;
}

static void accept_one(void)
{
	struct greeting *slot = slots;
	struct address peer = {};
	socklen_t len = sizeof(peer.v6);
	int fd = accept4(door, &peer.any, &len, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0) {
		closed_until = now_ms() + RETRY_MS;
		return;
	}

	for (int i = 1; i < LISTENER_SLOTS; i++) {
		if (worth(&slots[i]) < worth(slot))
			slot = &slots[i];
	}
	vacate(slot);
	address_set_name(&peer);
	slot->conn = conn_new(fd, &peer);
	if (slot->conn && greeting_start(slot, slot->conn, NULL))
		vacate(slot);
}

void listener_step(const struct pollfd fds[LISTENER_FDS])
{
	for (int i = 0; i < LISTENER_SLOTS; i++) {
		struct greeting *slot = &slots[i];
		int ret;

		if (!slot->conn || (!fds[i].revents && now_ms() < slot->deadline))
			continue;
		ret = greeting_step(slot);
		if (ret > 0) {
			sessions_accept(slot->conn, slot->theirs.hello.resume);
			slot->conn = NULL;
		} else if (ret) {
			vacate(slot);
		}
	}
	if (fds[LISTENER_SLOTS].revents)
		accept_one();
}
