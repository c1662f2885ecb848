// SPDX-License-Identifier: GPL-2.0
/* From a host's frame to the code that serves it, and back. */
#include <sys/utsname.h>

#include "mini/fetch/ksymbol.h"
#include "mini/fetch/meta.h"
#include "mini/link/dialler.h"
#include "mini/log.h"
#include "mini/params.h"

static u32 grant_of(const struct session *session)
{
	return session->conn->framer.sealed ? PERFNET_GRANT_PROBES : 0;
}

static enum perfnet_phase phase_of(const struct session *session)
{
	return !session->recording ? PERFNET_IDLE : session->cut ? PERFNET_CUT : PERFNET_RECORDING;
}

static int info(struct session *session, struct perfnet_request *req)
{
	struct cpus possible;
	struct perfnet_info info = {
		.text = htole64(kallsyms_text()),
		.page_size = htole32(getpagesize()),
		.nr_cpus = htole32(cpus_read(&possible, "possible")),
		.grant = htole32(grant_of(session)),
		.sender = htole32(gettid()),
	};
	struct utsname uts = {};

	uname(&uts);
	snprintf(info.hostname, sizeof(info.hostname), "%s", uts.nodename);
	snprintf(info.release, sizeof(info.release), "%s", uts.release);
	snprintf(info.machine, sizeof(info.machine), "%s", uts.machine);
	perfnet_put(&req->out, &info, sizeof(info));
	return 0;
}

static int begin(struct session *session, struct perfnet_request *req)
{
	struct recording *rec = session->recording;
	struct perfnet_begin begin;
	int err = perfnet_get_begin(req, getpagesize(), &begin);

	if (err || (rec && !session->cut && !memcmp(rec->id, begin.id, sizeof(begin.id))))
		return err;
	if (session->ending)
		return perfnet_refuse(req, -ESHUTDOWN, "the mini recorder is ending");

	if (rec)
		log_error("the recording for %s is cut short: a new one begins",
			  session->peer.name);
	err = recording_new(&begin, req, &rec);
	session_set_recording(session, err ? NULL : rec);
	return err;
}

/* Closing many events takes long, and the host need not wait for that. */
static int end(struct session *session, struct perfnet_request *req)
{
	const char *why = perfnet_get_text(&req->in);

	if (*why)
		log_error("%s rejected the recording: %s", session->peer.name, why);
	if (*why && session->dials)
		dial_rejected(session);

	conn_send(session->conn, PERFNET_REPLY, NULL, 0, false);
	session_set_recording(session, NULL);
	session->conn->heard = now_ms();
	return session->conn->error;
}

static int resume(struct session *session, struct perfnet_request *req)
{
	if (recording_resume(session->recording, &req->in))
		return perfnet_refuse(req, -ERANGE, "the host's positions are not in the rings");

	session->cut = false;
	session->backoff_ms = 0;
	return 0;
}

/* The requests that have no payload. */
static int dispatch_plain(struct session *session, struct perfnet_request *req)
{
	struct recording *rec = session->recording;

	if (perfnet_request_parsed(req))
		return -EBADMSG;

	switch (req->type) {
	case PERFNET_INFO:
		return info(session, req);
	case PERFNET_OPTIONS:
		params_put_options(&req->out);
		return 0;
	case PERFNET_STATUS:
		sessions_status(session, &req->out);
		return 0;
	case PERFNET_CLOCK:
		timebase_put_clocks(&rec->timebase, &req->out);
		return 0;
	case PERFNET_MODULES:
		modules_list(&rec->modules, &req->out);
		return 0;
	case PERFNET_RUNNING:
		if (session->dials && !rec->running)
			dial_running(session);
		rec->running = true;
		return 0;
	case PERFNET_STOP:
		recording_stop(rec);
		return 0;
	case PERFNET_FLUSH:
		return 0;
	default:
		return perfnet_refuse(req, -EOPNOTSUPP, "the mini recorder cannot serve request %u",
				      req->type);
	}
}

static int dispatch(struct session *session, struct perfnet_request *req)
{
	const struct keep_up keep_up = { session_keep_up, session };
	struct recording *rec = session->recording;

	switch (req->type) {
	case PERFNET_META:
		return meta_read(req);
	case PERFNET_META_LIST:
		return meta_list(req);
	case PERFNET_KALLSYMS:
		return kallsyms_read(&session->kallsyms, &keep_up, req);
	case PERFNET_KSYMBOL:
		return ksymbol_look_up(&keep_up, req);
	case PERFNET_BEGIN:
		return begin(session, req);
	case PERFNET_RESUME:
		return resume(session, req);
	case PERFNET_MODULE_SYMBOLS:
		return modules_symbols(&rec->modules, &keep_up, req);
	case PERFNET_FOLLOW:
		return follow_start(&rec->follow, req);
	case PERFNET_OPEN:
		return events_open(rec, &keep_up, req);
	case PERFNET_ENABLE:
		return events_enable(rec, req);
	case PERFNET_COUNTS:
		return events_count(rec, req);
	case PERFNET_WALK:
		return walk_piece(&rec->walk, &rec->timebase, req);
	case PERFNET_SNAPSHOT:
		return stream_snapshot(&rec->stream, req);
	case PERFNET_HOLD:
		return holds_add(&rec->holds, req);
	case PERFNET_READ:
		return holds_read(&rec->holds, req);
	case PERFNET_RELEASE:
		return holds_release(&rec->holds, req);
	case PERFNET_IDENTIFY:
		return find_identify(req);
	case PERFNET_PROBE:
		return probes_add(&rec->probes, rec->id, req);
	default:
		return dispatch_plain(session, req);
	}
}

static int admit(const struct session *session, struct perfnet_request *req)
{
	int err = perfnet_request_admit(req, phase_of(session), grant_of(session));

	/* The usual sentence would advise what does not help here. */
	if (err && perfnet_request_needs(req->type) & PERFNET_GRANT_EXEC)
		return perfnet_refuse(req, -EPERM,
				      "the mini recorder runs no commands, even with a key and allow_exec=1; use -p, or start through ssh with --remote USER@HOST");
	return err;
}

static int respond(struct session *session, struct perfnet_request *req, int err)
{
	const struct iovec file[CONN_BULK_PARTS] = { { req->out.data, req->out.len } };
	struct conn *conn = session->conn;

	if (err == -EMSGSIZE && !*req->why)
		perfnet_refuse(req, err, "the reply would be above the limit of 8 MiB");
	else if (*req->why && (err == -EPERM || err == -EBADMSG))
		log_error("refused %s: %s", session->peer.name, req->why);
	if (err)
		return conn_send_error(conn, req, err);

	if (req->type == PERFNET_READ)
		return conn_send_bulk(conn, PERFNET_FILE, file, false);
	if (req->type == PERFNET_FLUSH || req->type == PERFNET_STOP ||
	    req->type == PERFNET_SNAPSHOT)
		err = recording_flush(session->recording, conn);
	return err ?: conn_send(conn, PERFNET_REPLY, req->out.data, req->out.len, false);
}

static int answer(struct session *session, struct perfnet_request *req)
{
	int err = admit(session, req);

	session_set_urgent(session, false);
	session_progress(session);
	if (!err && req->type == PERFNET_END)
		return end(session, req);

	err = err ?: dispatch(session, req) ?: req->out.error;

	/* The host's heartbeats have been waiting for us. */
	session->conn->heard = now_ms();
	session_progress(session);
	session_set_urgent(session, session->recording && session->recording->sampling);
	return respond(session, req, err);
}

int session_handle(struct session *session, struct perfnet_incoming *frame)
{
	struct perfnet_request req = { .type = frame->type, .in = frame->payload };
	int ret = 0;

	if (frame->type == PERFNET_ACK) {
		/* Acks may cross an END. */
		if (phase_of(session) == PERFNET_RECORDING)
			ret = stream_ack(&session->recording->stream, &req.in);
		if (ret > 0)
			session_progress(session);
	} else if (!(frame->flags & PERFNET_FRAME_OPTIONAL) || perfnet_request_known(req.type)) {
		ret = answer(session, &req);
		perfnet_buffer_free(&req.out);
	}
	return MIN(ret, 0);
}
