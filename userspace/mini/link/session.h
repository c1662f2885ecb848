/* SPDX-License-Identifier: GPL-2.0 */
/* One thread for each host, which keeps its recording from one connection to the next. */
#ifndef PERFNET_MINI_LINK_SESSION_H
#define PERFNET_MINI_LINK_SESSION_H

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>

#include "mini/fetch/kallsyms.h"
#include "mini/link/conn.h"
#include "mini/record/recording.h"

struct session {
	struct session *next;
	pthread_t thread;

	/* The main thread's way in: it sets one of these, then rings the bell. */
	struct conn *_Atomic offered;
	atomic_bool ending;		/* stop the events, and let the host finish */
	atomic_bool aborted;		/* give the host up */
	int bell;

	atomic_uint progress;		/* the low bits of when the host last did real work */
	atomic_bool done;
	bool dials;
	u8 resume_id[PERFNET_ID_SIZE];	/* under the list's lock */

	/* Covers the rest. The thread lets go of it only to sleep, and the status looks then. */
	pthread_mutex_t lock;
	struct address peer;
	unsigned int backoff_ms;
	struct conn *conn;
	struct recording *recording;
	struct kallsyms kallsyms;
	u64 stalled_at;			/* conn->bytes_sent when last stalled */
	u64 expires;			/* when a cut recording is given up */
	bool cut;			/* the recording waits for RESUME */
	bool has_input;			/* the connection may have a frame for us */
	bool urgent;
};

/* sessions.c: the list, which only the main thread changes. */
int sessions_init(void);
int sessions_bell(void);	/* readable when a session has ended */
int sessions_dial(void);
void sessions_end(void);

/* Takes over @conn; or tells the host why not, and returns false. */
bool sessions_accept(struct conn *conn, const u8 resume[PERFNET_ID_SIZE]);

/* Reaps threads, and gives up on hosts that have had their time. Returns whether any is left. */
bool sessions_supervise(u64 deadline);

/* True once a host has proved the key. */
bool sessions_have_started(void);

/* For any thread. @self is its session, or NULL. */
void sessions_status(struct session *self, struct perfnet_buffer *out);
void sessions_note_recording(struct session *session);

/* session.c: the thread. */
void session_run(struct session *session);
void session_set_recording(struct session *session, struct recording *recording);
void session_set_urgent(struct session *session, bool urgent);
bool session_over(const struct session *session);

/* Looks after a recording with no link until news or @until. True if @fd has @events. */
bool session_idle(struct session *session, int fd, short events, u64 until);

/* Serves the rings in the midst of a long request, whose payload is lost by it. */
int session_keep_up(void *data);

static inline void session_progress(struct session *session)
{
	session->progress = now_ms();
}

/* requests.c. An error means that the connection is broken. */
int session_handle(struct session *session, struct perfnet_incoming *frame);

#endif
