// SPDX-License-Identifier: GPL-2.0
/* The list of sessions: starting, finding, ending, reaping and showing them. */
#include <sys/eventfd.h>

#include "mini/link/session.h"
#include "mini/log.h"
#include "mini/params.h"

#define STACK_SIZE	(256 << 10)
#define STATUS_WAIT_MS	200

/* Covers the list. The status, which takes it before a session's lock, waits only so long. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct session *sessions;
static bool have_started, ending;
static int bell;

static const u8 none[PERFNET_ID_SIZE];

int sessions_init(void)
{
	bell = or_errno(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	return MIN(bell, 0);
}

int sessions_bell(void)
{
	return bell;
}

static void *thread_main(void *data)
{
	struct session *session = data;

	session_run(session);
	session->done = true;
	eventfd_write(bell, 1);
	return NULL;
}

static void free_session(struct session *session)
{
	drop_fd(&session->bell);
	free(session);
}

/* With no @conn, the session calls dest=. */
static int start(struct conn *conn)
{
	struct session *session = malloc(sizeof(*session));
	pthread_attr_t attr;
	int err;

	if (!session)
		return -ENOMEM;

	*session = (struct session) {
		.next = sessions,
		.dials = !conn,
		.bell = or_errno(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
		.ending = ending,
		.offered = conn,
		.progress = now_ms(),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.peer = conn ? conn->peer : params.dest_address,
	};
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);

	pthread_mutex_lock(&lock);
	err = MIN(session->bell, 0) ?:
	      -pthread_create(&session->thread, &attr, thread_main, session);
	if (err)
		free_session(session);
	else
		sessions = session;
	pthread_mutex_unlock(&lock);
	pthread_attr_destroy(&attr);
	return err;
}

int sessions_dial(void)
{
	return start(NULL);
}

void sessions_note_recording(struct session *session)
{
	pthread_mutex_lock(&lock);
	memcpy(session->resume_id, session->recording ? session->recording->id : none,
	       sizeof(none));
	pthread_mutex_unlock(&lock);
}

bool sessions_have_started(void)
{
	return have_started;
}

static bool offer(struct session *session, struct conn *conn, const u8 *resume)
{
	bool match;

	pthread_mutex_lock(&lock);
	match = memcmp(resume, none, sizeof(none)) != 0 &&
		!memcmp(resume, session->resume_id, sizeof(none));
	if (match) {
		conn_free(atomic_exchange(&session->offered, conn));
		eventfd_write(session->bell, 1);
	}
	pthread_mutex_unlock(&lock);
	return match;
}

/* The host takes this as the answer to its first request. */
static void refuse(struct conn *conn, int err)
{
	struct perfnet_request req = {};

	perfnet_refuse_host(&req, err);
	log_error("refused %s: %s", conn->peer.name, req.why);
	conn_send_error(conn, &req, err);
	perfnet_buffer_free(&req.out);
}

bool sessions_accept(struct conn *conn, const u8 resume[PERFNET_ID_SIZE])
{
	int err, count = 0;

	for (struct session *session = sessions; session; session = session->next) {
		if (session->dials || session->done)
			continue;
		if (offer(session, conn, resume))
			return true;
		count++;
	}

	if (*params.once && have_started)
		err = -EKEYEXPIRED;
	else
		err = count < PERFNET_MAX_SESSIONS ? start(conn) : -EUSERS;
	have_started = true;
	if (err)
		refuse(conn, err);
	return !err;
}

void sessions_end(void)
{
	ending = true;
	for (struct session *session = sessions; session; session = session->next) {
		session_progress(session);
		session->ending = true;
		eventfd_write(session->bell, 1);
	}
}

static void reap(struct session **link)
{
	struct session *session = *link;

	pthread_mutex_lock(&lock);
	*link = session->next;
	pthread_mutex_unlock(&lock);
	pthread_join(session->thread, NULL);
	conn_free(session->offered);
	free_session(session);
}

bool sessions_supervise(u64 deadline)
{
	struct session **link = &sessions;
	eventfd_t unused;

	eventfd_read(bell, &unused);
	while (*link) {
		struct session *session = *link;
		unsigned int progress = session->progress;
		u64 now = now_ms();

		if (session->done) {
			reap(link);
			continue;
		}
		if (ending && (now >= deadline ||
			       (unsigned int)now - progress > params.patience_ms)) {
			session->aborted = true;
			eventfd_write(session->bell, 1);
		}
		link = &session->next;
	}
	return sessions;
}

static const char *state_name(const struct session *session)
{
	const struct recording *rec = session->recording;

	if (session->ending)
		return "ending";
	if (rec)
		return session->cut ? "waiting to resume" : rec->running ? "recording" : "starting";
	return session->conn ? "connected" : "calling";
}

static void show(const struct session *session, struct perfnet_buffer *out)
{
	perfnet_printf(out, "\nlink: %s %s\nstate: %s\n", session->dials ? "to" : "from",
		       session->peer.name, state_name(session));
	if (session->recording)
		recording_show(session->recording, out);
}

static bool lock_soon(struct session *session)
{
	u64 limit = clock_ns(CLOCK_REALTIME) + STATUS_WAIT_MS * NS_PER_MS;

	return !pthread_mutex_timedlock(&session->lock,
					&(struct timespec){ limit / NS_PER_S, limit % NS_PER_S });
}

void sessions_status(struct session *self, struct perfnet_buffer *out)
{
	perfnet_printf(out, "version: %s (mini recorder)\nlisten: %s\nkey: %s\nallow_exec: 0\n",
		       PERFNET_VERSION, *params.listen ? params.listen : "off",
		       params.keyed ? "set" : "none");
	log_show(out);

	pthread_mutex_lock(&lock);
	for (struct session *session = sessions; session; session = session->next) {
		if (session == self) {
			show(session, out);
		} else if (lock_soon(session)) {
			show(session, out);
			pthread_mutex_unlock(&session->lock);
		} else {
			perfnet_printf(out, "\nlink: unknown\nstate: busy\n");
		}
	}
	pthread_mutex_unlock(&lock);
}
