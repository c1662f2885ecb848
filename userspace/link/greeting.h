/* SPDX-License-Identifier: GPL-2.0 */
/* The host's side of the greeting. It never blocks. */
#ifndef PERFNET_LINK_GREETING_H
#define PERFNET_LINK_GREETING_H

#include "link/key.h"
#include "link/net.h"

#define GREETING_TIME	(10 * NS_PER_S)

/* A greeted connection. Plain data, so that it can be handed to another process. */
struct channel {
	int fd;
	char peer[PEER_NAME_SIZE];
	struct perfnet_hello hello;	/* the target's */
	struct key send_key, receive_key;
};

struct greeting {
	struct channel channel;
	const struct key *key;
	struct perfnet_hello ours;
	u8 proof[PERFNET_MAC_SIZE];
	size_t received;
	u64 deadline;
};

/* @resume is the id of the recording to take up, or NULL. @fd stays the caller's to close. */
void greeting_start(struct greeting *greeting, int fd, const struct key *key, const u8 *resume);

/* Returns 1 when the greeting is done, 0 to wait for the socket, or -1. */
int greeting_step(struct greeting *greeting, GError **error);

/*
 * Where connections come from. next() waits for one until @deadline, and may
 * take GREETING_TIME more to greet it. If none came it returns false, and may
 * set no error. With @resume, only a connection for that recording will do.
 * ESHUTDOWN means that none can ever come.
 */
struct origin {
	int fd;		/* readable when next() has work to do, or -1 */
	bool (*next)(struct origin *origin, const u8 *resume, u64 deadline,
		     struct channel *channel, GError **error);
};

#endif
