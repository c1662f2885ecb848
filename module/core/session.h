/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A session is one thread that serves one host. It outlives its connection
 * while it has a recording, so that a cut link can resume. That thread opens,
 * uses and closes all that belongs to the recording.
 */
#ifndef PERFNET_CORE_SESSION_H
#define PERFNET_CORE_SESSION_H

#include "core/conn.h"
#include "core/patience.h"
#include "core/priority.h"
#include "core/recording.h"

struct perfnet_session {
	struct perfnet_session *next;
	struct perfnet_thread *thread;
	struct perfnet_waker *waker;
	struct perfnet_priority priority;
	struct perfnet_onetime *onetime;	/* the key that let the host in, or NULL */
	bool dials;

	/* Other threads set these, and then the STATE bit of the waker. */
	bool ending;			/* stop the events, and let the host finish */
	bool aborted;			/* give the host up */

	bool done;			/* the thread has nothing left to do */

	/* The thread changes these under the lock, and others read them under it. */
	struct mutex lock;
	struct perfnet_address peer;
	struct perfnet_conn *conn;
	struct perfnet_conn *offered;	/* the listener sets this, and the thread takes it */
	struct perfnet_recording *rec;

	bool cut;			/* the recording waits for RESUME */
	u64 resume_deadline;
	u32 backoff_ms;			/* before the next call */
	u32 left_queued;		/* in the last socket, when that was closed */
	struct perfnet_patience patience;	/* counts while ending */
	u64 stalled_at;			/* conn->bytes_sent when the socket was last full */
	bool was_stalled;
	int yield_error;		/* the link broke in the middle of a request */
};

/* The body of the thread. */
void perfnet_session_main(void *data);

/* Frees the present recording, if there is one. @rec may be NULL. */
void perfnet_session_set_recording(struct perfnet_session *session, struct perfnet_recording *rec);

/* True when the session has no reason left to wait for a connection. */
bool perfnet_session_over(const struct perfnet_session *session);

/* While there is no link: sleeps until a wake-up or @until, and looks after the recording. */
void perfnet_session_idle(struct perfnet_session *session, u64 until);

/* Serves the rings in the middle of a long request, whose payload is gone afterwards. */
int perfnet_session_yield(struct perfnet_session *session);

/* The host has done real work, so an ending session waits patience_ms= anew. */
static inline void perfnet_session_progress(struct perfnet_session *session)
{
	session->patience.idle_ms = 0;
}

static inline bool perfnet_session_streams(const struct perfnet_session *session)
{
	return session->rec && !session->cut;
}

#endif
