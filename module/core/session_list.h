/* SPDX-License-Identifier: GPL-2.0 */
/* All sessions: starting, finding, ending and reaping them. For any thread but their own. */
#ifndef PERFNET_CORE_SESSION_LIST_H
#define PERFNET_CORE_SESSION_LIST_H

#include "core/os.h"

#define PERFNET_MAX_SESSIONS	16

/* How long a one-time key waits for its host. */
#define PERFNET_ONETIME_WAIT_MS	60000

/* A key that lets one host in. That host may resume its recording, and may run no command. */
struct perfnet_onetime {
	u8 key[PERFNET_KEY_SIZE];
	bool used;

	/*
	 * Tells the owner to withdraw the key in @ms, or with PERFNET_NEVER to keep
	 * it. It runs under the lock of the list, which also covers @used.
	 */
	void (*set_expiry)(struct perfnet_onetime *onetime, u64 ms);
};

/* Starts a session that calls @dest. */
int perfnet_sessions_dial(const struct perfnet_address *dest);

/*
 * Gives @conn to the session that has the recording @resume, or to a new one. The caller
 * keeps it on an error: -EUSERS at the limit, or -EKEYEXPIRED if @onetime has been used.
 */
int perfnet_sessions_accept(struct perfnet_conn *conn, const u8 resume[PERFNET_ID_SIZE],
			    struct perfnet_onetime *onetime);

/* Asks sessions to end. A @onetime that is not NULL, or @only_dialling, picks some of them. */
void perfnet_sessions_end(const struct perfnet_onetime *onetime, bool only_dialling);

/*
 * Returns whether an ending session is left, and with @abort gives those up. It
 * looks at the sessions of @onetime, or for NULL at those with no one-time key.
 */
bool perfnet_sessions_check_ending(const struct perfnet_onetime *onetime, bool abort);

/* Joins and frees the sessions that are done. */
void perfnet_sessions_reap(void);

/* A session's own thread may call this one too. */
void perfnet_sessions_show(struct perfnet_buffer *out);

#endif
