/* SPDX-License-Identifier: GPL-2.0 */
/* The target's side of the greeting. It never blocks, and allocates nothing before the proof. */
#ifndef PERFNET_CORE_GREETING_H
#define PERFNET_CORE_GREETING_H

#include "core/conn.h"

struct perfnet_greeting {
	struct perfnet_conn *conn;
	const u8 *key;		/* NULL for the shared one */
	struct perfnet_hello ours;
	struct {
		struct perfnet_hello hello;
		u8 proof[PERFNET_MAC_SIZE];
	} theirs;
	size_t received;	/* bytes of @theirs */
	u64 deadline;
};

extern u8 perfnet_boot_id[PERFNET_ID_SIZE];

/* Reads the boot id. */
int perfnet_greeting_init(void);

/* @resume is our recording's id, or NULL. @key, unless NULL, replaces the shared one. */
int perfnet_greeting_start(struct perfnet_greeting *greeting, struct perfnet_conn *conn,
			   const u8 *resume, const u8 *key);

/* Returns 1 when the host is in, and 0 to wait for the socket. It logs why it fails. */
int perfnet_greeting_step(struct perfnet_greeting *greeting);

static inline bool perfnet_hello_is_keyed(const struct perfnet_hello *hello)
{
	return le16_to_cpu(hello->flags) & PERFNET_HELLO_KEYED;
}

#endif
