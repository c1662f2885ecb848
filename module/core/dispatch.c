// SPDX-License-Identifier: GPL-2.0
#include "core/blocked.h"
#include "core/cgroup.h"
#include "core/control.h"
#include "core/dispatch.h"
#include "core/event_open.h"
#include "core/event_set.h"
#include "core/hotplug.h"
#include "core/log.h"
#include "core/queries.h"
#include "core/ring_loss.h"
#include "core/settings.h"
#include "core/tasks.h"

/* The states of a session in which a request is allowed. */
#define IDLE		(1 << 0)
#define RECORDING	(1 << 1)
#define CUT		(1 << 2)
#define ALWAYS		(IDLE | RECORDING | CUT)

/* Sizes of a payload. With ANY, the function checks it. */
#define ANY		(-1)
#define VALUE		sizeof(struct perfnet_value)
#define RANGE		sizeof(struct perfnet_range)

struct perfnet_request_type {
	int (*serve)(struct perfnet_request *req);
	u8 states;
	int size;
	u8 grant;		/* PERFNET_GRANT_* */

	/*
	 * The limit for a request that touches what other processes own, and so could
	 * block for good. 2 s is as long as the rings can wait, 4 s is within the
	 * default patience_ms=, and 20 s is within the host's limit for silence.
	 */
	u8 seconds;

	bool flushes;		/* a pass over the rings comes before the reply */
	bool ends;		/* the recording is freed after the reply, since that takes long */
};

#define REQUEST(name, function, when, payload, ...) \
	[PERFNET_##name] = { .serve = function, .states = when, .size = payload, __VA_ARGS__ }

#define PROBES	PERFNET_GRANT_PROBES
#define EXEC	PERFNET_GRANT_EXEC

static const struct perfnet_request_type perfnet_requests[] = {
	REQUEST(INFO, perfnet_serve_info, ALWAYS, 0),
	REQUEST(OPTIONS, perfnet_os_serve_options, ALWAYS, 0),
	REQUEST(STATUS, perfnet_serve_status, ALWAYS, 0),
	REQUEST(META, perfnet_serve_meta, ALWAYS, ANY),
	REQUEST(META_LIST, perfnet_serve_meta_list, ALWAYS, ANY),
	REQUEST(KALLSYMS, perfnet_os_serve_kallsyms, ALWAYS, VALUE),
	REQUEST(BEGIN, perfnet_serve_begin, ALWAYS, sizeof(struct perfnet_begin)),
	REQUEST(END, perfnet_serve_end, ALWAYS, ANY, .ends = true),
	REQUEST(RESUME, perfnet_serve_resume, CUT, ANY),
	REQUEST(CLOCK, perfnet_serve_clock, RECORDING, 0),
	REQUEST(MODULES, perfnet_os_serve_modules, RECORDING, 0),
	REQUEST(MODULE_SYMBOLS, perfnet_os_serve_module_symbols, RECORDING, VALUE),
	REQUEST(FOLLOW, perfnet_serve_follow, RECORDING, ANY),
	REQUEST(OPEN, perfnet_serve_open, RECORDING, ANY, .seconds = 20),
	REQUEST(ENABLE, perfnet_serve_enable, RECORDING, RANGE, .seconds = 20),
	REQUEST(RUNNING, perfnet_serve_running, RECORDING, 0),
	REQUEST(WALK, perfnet_serve_walk, RECORDING, sizeof(struct perfnet_cursor), .seconds = 2),
	REQUEST(FLUSH, perfnet_serve_flush, RECORDING, 0, .flushes = true),
	REQUEST(STOP, perfnet_serve_stop, RECORDING, 0, .flushes = true),
	REQUEST(COUNTS, perfnet_serve_counts, RECORDING, RANGE),
	REQUEST(HOLD, perfnet_serve_hold, RECORDING, ANY, .seconds = 2),
	REQUEST(READ, perfnet_serve_read, RECORDING, sizeof(struct perfnet_read), .seconds = 4),
	REQUEST(URGENT, perfnet_serve_urgent, RECORDING, 0),
	REQUEST(GAPS, perfnet_serve_gaps, RECORDING, 0),
	REQUEST(RELEASE, perfnet_serve_release, RECORDING, VALUE),
	REQUEST(SPAWN, perfnet_os_serve_spawn, RECORDING, ANY, .grant = EXEC, .seconds = 4),
	REQUEST(EXEC, perfnet_os_serve_exec, RECORDING, ANY, .grant = EXEC),
	REQUEST(SIGNAL, perfnet_os_serve_signal, RECORDING, VALUE, .grant = EXEC),
	REQUEST(OUTPUT, perfnet_os_serve_output, RECORDING, sizeof(struct perfnet_position),
		.grant = EXEC),
	REQUEST(PROBE, perfnet_serve_probe, RECORDING, ANY, .grant = PROBES, .seconds = 4),
	REQUEST(IDENTIFY, perfnet_serve_identify, RECORDING, ANY, .grant = PROBES, .seconds = 4),
	REQUEST(SNAPSHOT, perfnet_serve_snapshot, RECORDING, VALUE, .flushes = true),
	REQUEST(KSYMBOL, perfnet_os_serve_ksymbol, RECORDING, VALUE),
	REQUEST(RINGS, perfnet_serve_rings, RECORDING, sizeof(struct perfnet_rings)),
	REQUEST(WANTED, perfnet_os_serve_wanted, RECORDING, 0, .seconds = 2),
	REQUEST(TABLE, perfnet_os_serve_table, RECORDING, ANY),
	REQUEST(BLOCKED, perfnet_serve_blocked, RECORDING, ANY, .seconds = 2),
	REQUEST(DISABLE, perfnet_serve_disable, RECORDING, RANGE),
	REQUEST(THREAD_COUNTS, perfnet_serve_thread_counts, RECORDING, RANGE),
	REQUEST(TASKS, perfnet_serve_tasks, RECORDING, ANY, .seconds = 2),
	REQUEST(USER, perfnet_serve_user, RECORDING, ANY, .seconds = 2),
	REQUEST(CGROUP, perfnet_serve_cgroup, RECORDING, ANY, .seconds = 2),
	REQUEST(TIMES, perfnet_os_serve_times, RECORDING, 0, .grant = EXEC),
	REQUEST(LOSSES, perfnet_serve_losses, RECORDING, 0, .flushes = true),
};

static const struct perfnet_request_type *perfnet_request_type(u16 type)
{
	static const struct perfnet_request_type unknown;

	return type < ARRAY_SIZE(perfnet_requests) ? &perfnet_requests[type] : &unknown;
}

bool perfnet_is_request(u16 type)
{
	return perfnet_request_type(type)->states;
}

static u32 perfnet_session_grant(const struct perfnet_session *session)
{
	if (!session->conn->receive_hmac)
		return 0;
	return PROBES | (perfnet_allow_exec && !session->onetime ? EXEC : 0);
}

static int perfnet_request_admit(const struct perfnet_request_type *type,
				 struct perfnet_request *req)
{
	int state = !req->rec ? IDLE : req->session->cut ? CUT : RECORDING;

	/* The grant is checked first, so that the mini recorder says why it runs no command. */
	if (type->grant & ~req->grant & EXEC)
		return perfnet_refuse(req, -EPERM, "%s", perfnet_os.exec_refusal);
	if (type->grant & PROBES && perfnet_request_may_probe(req))
		return -EPERM;
	if (!type->serve)
		return perfnet_refuse(req, -EOPNOTSUPP,
				      "the target does not know request %u; update its perfnet",
				      req->type);
	if (!(type->states & state))
		return perfnet_refuse(req, -ESTALE, "the target has no such recording");
	if (type->size != ANY && req->in.left != (size_t)type->size)
		return perfnet_request_malformed(req);
	return 0;
}

static int perfnet_request_run(const struct perfnet_request_type *type, struct perfnet_request *req)
{
	struct perfnet_session *session = req->session;
	bool watched = type->seconds && perfnet_os.set_watchdog;
	int err;

	if (watched)
		perfnet_os.set_watchdog(session->thread, type->seconds);
	err = type->serve(req);
	if (watched)
		perfnet_os.set_watchdog(session->thread, 0);
	return err ?: req->out.error;
}

static int perfnet_request_fail(struct perfnet_request *req, int err)
{
	struct perfnet_conn *conn = req->session->conn;

	if (!*req->why && err == -EMSGSIZE)
		perfnet_refuse(req, err, "the reply would be above the limit of 8 MiB");
	else if (*req->why && (err == -EPERM || err == -EBADMSG))
		perfnet_log("refused %s: %s", conn->peer.name, req->why);

	/* From 512 on come the kernel's own codes for restarting a call, which no host knows. */
	return perfnet_conn_send_error(conn, req, err <= -512 && err >= -516 ? -EINTR : err);
}

static int perfnet_request_reply(const struct perfnet_request_type *type,
				 struct perfnet_request *req)
{
	struct perfnet_conn *conn = req->session->conn;
	const struct perfnet_buffer *out = &req->out;
	/* The walk's maps also come unsealed in the rings, and a seal costs more than the walk. */
	u16 frame = perfnet_reply_may_be_bulk(req->type, out->data) ? PERFNET_FILE : PERFNET_REPLY;
	int err;

	if (req->chunk)
		return perfnet_os_send_chunk(conn, req->chunk);

	err = type->flushes ? perfnet_recording_flush(req->rec, conn) : 0;
	err = err ?: perfnet_conn_send(conn, frame, out->data, out->len, false);
	if (type->ends) {
		perfnet_session_set_recording(req->session, NULL);
		conn->last_received_ms = perfnet_os_now_ms();
	}
	return err;
}

/* The payload must be read before anything is sent, since a stalled send receives. */
static int perfnet_request_answer(struct perfnet_request *req)
{
	const struct perfnet_request_type *type = perfnet_request_type(req->type);
	struct perfnet_session *session = req->session;
	int err;

	perfnet_priority_pause(&session->priority);
	err = perfnet_request_admit(type, req) ?: perfnet_request_run(type, req);
	perfnet_priority_set(&session->priority, session->thread,
			     session->rec && session->rec->sampling);

	/* The host's heartbeats have been waiting in the socket meanwhile. */
	session->conn->last_received_ms = perfnet_os_now_ms();
	perfnet_session_progress(session);
	if (session->dials)
		perfnet_os_dial_event(PERFNET_DIAL_PROGRESS);

	if (session->yield_error)
		return session->yield_error;
	return err ? perfnet_request_fail(req, err) : perfnet_request_reply(type, req);
}

static int perfnet_dispatch_ack(struct perfnet_session *session, struct perfnet_reader *positions)
{
	int moved;

	if (!positions->left)
		perfnet_conn_hear_heartbeat(session->conn);

	/* Acks may cross an END. */
	if (!perfnet_session_streams(session))
		return 0;

	moved = perfnet_stream_ack(&session->rec->stream, positions);
	if (moved > 0) {
		perfnet_session_progress(session);
		perfnet_stream_tally(&session->rec->stream);
	}
	return min(moved, 0);
}

int perfnet_dispatch(struct perfnet_session *session, struct perfnet_incoming *frame)
{
	struct perfnet_request req;
	int err;

	if (frame->type == PERFNET_ACK)
		return perfnet_dispatch_ack(session, &frame->payload);
	if (frame->flags & PERFNET_FRAME_OPTIONAL && !perfnet_is_request(frame->type))
		return 0;

	req = (struct perfnet_request) {
		.type = frame->type,
		.grant = perfnet_session_grant(session),
		.session = session,
		.rec = session->rec,
		.in = frame->payload,
	};
	err = perfnet_request_answer(&req);
	perfnet_buffer_free(&req.out);
	return err;
}
