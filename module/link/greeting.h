/* SPDX-License-Identifier: GPL-2.0 */
/* The target's side of the greeting. It never blocks, and allocates nothing before the proof. */
#ifndef PERFNET_LINK_GREETING_H
#define PERFNET_LINK_GREETING_H

#include "link/conn.h"

struct perfnet_greeting {
	struct perfnet_conn *conn;
	const u8 *key;		/* NULL for the shared one */
	struct perfnet_hello ours;
	struct {
		struct perfnet_hello hello;
		u8 proof[PERFNET_MAC_SIZE];
	} theirs;
	size_t received;
	unsigned long began, deadline;
	bool turned_away;	/* by the listener, after the greeting */
};

int perfnet_greeting_init(void);

/* @resume is our recording's id, or NULL. @key, unless NULL, replaces the shared one. */
int perfnet_greeting_start(struct perfnet_greeting *greeting, struct perfnet_conn *conn,
			   const u8 *resume, const u8 *key);

/* 1 when it is over, 0 to wait for the socket. A refusal is logged. */
int perfnet_greeting_step(struct perfnet_greeting *greeting);

#endif
