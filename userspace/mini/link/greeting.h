/* SPDX-License-Identifier: GPL-2.0 */
/* The hellos and proofs that open a connection, a step at a time. */
#ifndef PERFNET_MINI_LINK_GREETING_H
#define PERFNET_MINI_LINK_GREETING_H

#include "mini/link/conn.h"

struct greeting {
	struct conn *conn;
	u64 deadline;
	struct perfnet_hello ours;
	size_t received;
	struct {
		struct perfnet_hello hello;
		u8 proof[PERFNET_MAC_SIZE];
	} theirs;
};

/* @resume is the id of our recording, or NULL. */
int greeting_start(struct greeting *greeting, struct conn *conn, const u8 *resume);

/* 1 when the host is in, 0 to wait for more. Logs why it failed. */
int greeting_step(struct greeting *greeting);

#endif
