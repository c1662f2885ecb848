/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A session is one thread that serves one host. It outlives its connection
 * while it has a recording, so that a cut link can resume. All that belongs to
 * the recording is opened, used and closed by that thread.
 */
#ifndef PERFNET_LINK_SESSION_H
#define PERFNET_LINK_SESSION_H

#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "link/conn.h"
#include "lib/request.h"
#include "lib/timeout.h"

struct perfnet_once;

#define PERFNET_PATIENCE_IN_ALL	msecs_to_jiffies(PERFNET_MAX_PATIENCE_MS)

enum perfnet_session_flag {
	PERFNET_SESSION_ENDING,		/* stop the events, and let the host finish */
	PERFNET_SESSION_ABORTED,	/* give the host up */
	PERFNET_SESSION_DONE,		/* the thread has nothing left to do */
};

struct perfnet_session {
	struct list_head node;
	struct task_struct *task;
	struct perfnet_waker waker;
	unsigned long flags;
	unsigned long waited;		/* jiffies slept while ending, since the last progress */
	struct delayed_work watchdog;

	bool dials;
	struct perfnet_once *once;	/* the grant that let the host in, or NULL */
	union perfnet_address peer;
	unsigned int backoff_ms;

	/* The thread changes these under the lock, and others read them under it. */
	struct mutex lock;
	struct perfnet_conn *conn;
	struct perfnet_conn *offered;	/* by the listener; the thread takes it */
	struct perfnet_recording *recording;

	bool cut;			/* the recording waits for RESUME ... */
	unsigned long expires;		/* ... until then */
	u64 stalled_at;			/* conn->bytes_sent when last stalled */
	bool was_stalled;
};

/* sessions.c: the list. */
int perfnet_session_dial(const union perfnet_address *dest);

/*
 * Gives @conn to the session that has recording @resume, or to a new one. The caller
 * keeps it on an error: -EUSERS at the limit, or -EKEYEXPIRED if @once has been used.
 */
int perfnet_session_accept(struct perfnet_conn *conn, const u8 resume[PERFNET_ID_SIZE],
			   struct perfnet_once *once);

/* Ends the session that @once let in. Afterwards none refers to it. */
void perfnet_sessions_revoke(struct perfnet_once *once);

/* Asks the sessions that dial, or the others, to end. */
void perfnet_sessions_end(bool dialling);

/* Waits, within the limits, until those asked to end are gone. */
void perfnet_sessions_wait(void);
void perfnet_sessions_exit(void);
void perfnet_sessions_show(struct perfnet_buffer *out);
void perfnet_session_done(struct perfnet_session *session);

/* session.c: the thread. */
int perfnet_session_main(void *data);
void perfnet_session_set_recording(struct perfnet_session *session,
				   struct perfnet_recording *recording);
void perfnet_session_set_urgent(bool urgent);

/* The host has done real work, which renews rmmod's patience. */
static inline void perfnet_session_progress(struct perfnet_session *session)
{
	session->waited = 0;
}

/* True when the session has no reason left to wait for a connection. */
bool perfnet_session_over(struct perfnet_session *session);

/* Looks after a recording that has no link, and sleeps until news or @until. */
void perfnet_session_idle(struct perfnet_session *session, unsigned long until);

/* requests.c. An error means that the connection is broken. */
int perfnet_session_handle(struct perfnet_session *session, struct perfnet_incoming *frame);
void perfnet_session_interrupt(struct work_struct *work);

#endif
