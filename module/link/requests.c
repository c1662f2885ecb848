// SPDX-License-Identifier: GPL-2.0
/* From a host's frame to the code that serves it, and back. */
#include <linux/sched/signal.h>
#include <linux/utsname.h>

#include "fetch/hold.h"
#include "fetch/kallsyms.h"
#include "fetch/meta.h"
#include "fetch/modules.h"
#include "link/dialler.h"
#include "log.h"
#include "params.h"
#include "lib/payload.h"
#include "record/command.h"
#include "record/probe.h"
#include "record/recording.h"
#include "record/walk.h"
#include "status.h"

static u32 grant_of(const struct perfnet_session *session)
{
	if (!session->conn->receive_mac)
		return 0;
	if (session->once || !perfnet_allow_exec)
		return PERFNET_GRANT_PROBES;
	return PERFNET_GRANT_PROBES | PERFNET_GRANT_EXEC;
}

static int info(struct perfnet_session *session, struct perfnet_request *req)
{
	const struct new_utsname *uts = init_utsname();
	struct perfnet_info info = {
		.text = cpu_to_le64(perfnet_kernel_text()),
		.page_size = cpu_to_le32(PAGE_SIZE),
		.nr_cpus = cpu_to_le32(nr_cpu_ids),
		.grant = cpu_to_le32(grant_of(session)),
		.sender = cpu_to_le32(current->pid),
	};

	strscpy_pad(info.hostname, uts->nodename, sizeof(uts->nodename));
	strscpy_pad(info.release, uts->release, sizeof(uts->release));
	strscpy_pad(info.machine, uts->machine, sizeof(uts->machine));
	perfnet_put(&req->out, &info, sizeof(info));
	return perfnet_request_parsed(req);
}

static int begin(struct perfnet_session *session, struct perfnet_request *req)
{
	struct perfnet_recording *recording = session->recording;
	struct perfnet_begin begin;
	int err = perfnet_get_begin(req, PAGE_SIZE, &begin);

	if (err)
		return err;
	if (recording && !session->cut && !memcmp(recording->id, begin.id, sizeof(begin.id)))
		return 0;
	if (test_bit(PERFNET_SESSION_ENDING, &session->flags))
		return perfnet_refuse(req, -ESHUTDOWN, session->once ?
				      "the one-time key is withdrawn" :
				      "the module is being unloaded");

	if (recording)
		perfnet_log("the recording for %pISpc is cut short: a new one begins",
			    &session->peer);
	perfnet_session_set_recording(session, NULL);
	recording = perfnet_recording_new(&begin, &session->waker, req);
	if (IS_ERR(recording))
		return PTR_ERR(recording);
	perfnet_session_set_recording(session, recording);
	return 0;
}

/* The reply goes first: closing many events takes long, and the host is done. */
static int end(struct perfnet_session *session, struct perfnet_request *req)
{
	const char *why = perfnet_get_text(&req->in);
	int err;

	if (*why) {
		perfnet_log("%pISpc rejected the recording: %s", &session->peer, why);
		if (session->dials)
			perfnet_dial_rejected(session);
	}
	err = perfnet_conn_send(session->conn, PERFNET_REPLY, NULL, 0, false);
	perfnet_session_set_recording(session, NULL);
	session->conn->heard = jiffies;
	return err;
}

static int resume(struct perfnet_session *session, struct perfnet_request *req)
{
	if (perfnet_recording_resume(session->recording, &req->in))
		return perfnet_refuse(req, -ERANGE, "the host's positions are not in the rings");

	WRITE_ONCE(session->cut, false);
	session->backoff_ms = 0;
	return 0;
}

static int running(struct perfnet_session *session, struct perfnet_request *req)
{
	WRITE_ONCE(session->recording->running, true);
	if (session->dials)
		perfnet_dial_running(session);
	return perfnet_request_parsed(req);
}

static int dispatch(struct perfnet_session *session, struct perfnet_request *req)
{
	struct perfnet_recording *rec = session->recording;

	switch (req->type) {
	case PERFNET_INFO:
		return info(session, req);
	case PERFNET_OPTIONS:
		perfnet_params_put_options(&req->out);
		return perfnet_request_parsed(req);
	case PERFNET_STATUS:
		perfnet_status_show(&req->out);
		return perfnet_request_parsed(req);
	case PERFNET_META:
		return perfnet_meta_read(req);
	case PERFNET_META_LIST:
		return perfnet_meta_list(req);
	case PERFNET_KALLSYMS:
		return perfnet_kallsyms_read(req);
	case PERFNET_KSYMBOL:
		return perfnet_kallsyms_look_up(req);
	case PERFNET_BEGIN:
		return begin(session, req);
	case PERFNET_RESUME:
		return resume(session, req);
	case PERFNET_RUNNING:
		return running(session, req);
	case PERFNET_CLOCK:
		return perfnet_recording_clock(rec, req);
	case PERFNET_MODULES:
		return perfnet_modules_list(rec, req);
	case PERFNET_MODULE_SYMBOLS:
		return perfnet_modules_symbols(req);
	case PERFNET_FOLLOW:
		return perfnet_follow_start(rec, req);
	case PERFNET_OPEN:
		return perfnet_events_open(rec, req);
	case PERFNET_ENABLE:
		return perfnet_events_enable(rec, req);
	case PERFNET_COUNTS:
		return perfnet_events_count(rec, req);
	case PERFNET_WALK:
		return perfnet_walk(rec, req);
	case PERFNET_STOP:
		perfnet_recording_stop(rec);
		return perfnet_request_parsed(req);
	case PERFNET_FLUSH:
		return perfnet_request_parsed(req);
	case PERFNET_SNAPSHOT:
		return perfnet_stream_snapshot(&rec->stream, req);
	case PERFNET_HOLD:
		return perfnet_hold(rec, req);
	case PERFNET_RELEASE:
		return perfnet_hold_release(rec, req);
	case PERFNET_IDENTIFY:
		return perfnet_hold_identify(req);
	case PERFNET_SPAWN:
		return perfnet_command_spawn(rec, req);
	case PERFNET_EXEC:
	case PERFNET_SIGNAL:
	case PERFNET_OUTPUT:
		return perfnet_command_control(rec->command, req);
	case PERFNET_PROBE:
		return perfnet_probe_add(rec, req);
	default:
		return -EOPNOTSUPP;
	}
}

/* Ends a wait for a file system or an address space that does not answer. */
void perfnet_session_interrupt(struct work_struct *work)
{
	struct perfnet_session *session = container_of(work, struct perfnet_session, watchdog.work);

	send_sig(SIGKILL, session->task, 1);
}

/* These touch what other processes own, so they could block for ever. 0 for the rest. */
static unsigned long time_allowed(u16 type)
{
	switch (type) {
	case PERFNET_WALK:
	case PERFNET_HOLD:
		return 2 * HZ;		/* the rings wait meanwhile */
	case PERFNET_READ:
	case PERFNET_IDENTIFY:
	case PERFNET_PROBE:
	case PERFNET_SPAWN:
		return 4 * HZ;		/* within the default patience */
	case PERFNET_OPEN:
	case PERFNET_ENABLE:
		return 20 * HZ;		/* within the host's */
	default:
		return 0;
	}
}

static bool needs_pass(u16 type)
{
	return type == PERFNET_FLUSH || type == PERFNET_STOP || type == PERFNET_SNAPSHOT;
}

static int work_on(struct perfnet_session *session, struct perfnet_request *req,
		   struct perfnet_chunk **chunk)
{
	unsigned long allowed = time_allowed(req->type);
	int err;

	if (allowed)
		queue_delayed_work(system_long_wq, &session->watchdog, allowed);
	if (req->type == PERFNET_READ)
		err = perfnet_hold_read(session->recording, req, chunk);
	else
		err = dispatch(session, req);
	if (allowed) {
		cancel_delayed_work_sync(&session->watchdog);
		flush_signals(current);
	}

	/* The host's heartbeats have been waiting for us. */
	session->conn->heard = jiffies;
	return err ?: req->out.error;
}

static int send_error(struct perfnet_session *session, struct perfnet_request *req, int err)
{
	if (!*req->why && err == -EMSGSIZE)
		perfnet_refuse(req, err, "the reply would be above the limit of 8 MiB");
	else if (*req->why && (err == -EPERM || err == -EBADMSG))
		perfnet_log("refused %pISpc: %s", &session->peer, req->why);

	/* The kernel's own restart codes mean nothing to a host. */
	perfnet_request_set_error(req, err <= -ERESTARTSYS && err > -ENOTSUPP ? -EINTR : err);
	return req->out.error ?:
	       perfnet_conn_send(session->conn, PERFNET_ERROR, req->out.data, req->out.len, false);
}

static enum perfnet_phase phase_of(const struct perfnet_session *session)
{
	if (!session->recording)
		return PERFNET_IDLE;
	return session->cut ? PERFNET_CUT : PERFNET_RECORDING;
}

/* The same maps come unsealed in the rings, and a seal costs more than the walk. */
static u16 reply_type(const struct perfnet_request *req)
{
	return perfnet_reply_may_be_bulk(req->type, req->out.data) ? PERFNET_FILE : PERFNET_REPLY;
}

/* The payload is read before anything is sent, since a stalled send receives. */
static int answer(struct perfnet_session *session, struct perfnet_request *req)
{
	struct perfnet_conn *conn = session->conn;
	struct perfnet_chunk *chunk = NULL;
	int err;

	perfnet_session_set_urgent(false);
	err = perfnet_request_admit(req, phase_of(session), grant_of(session));
	if (!err && req->type == PERFNET_END)
		return end(session, req);
	if (!err)
		err = work_on(session, req, &chunk);

	perfnet_session_set_urgent(session->recording && session->recording->sampling);
	perfnet_session_progress(session);
	if (session->dials)
		perfnet_dial_progress();
	if (err)
		return send_error(session, req, err);
	if (chunk)
		return perfnet_chunk_send(chunk, conn);

	if (needs_pass(req->type))
		err = perfnet_recording_flush(session->recording, conn);
	return err ?: perfnet_conn_send(conn, reply_type(req), req->out.data, req->out.len, false);
}

static int ack(struct perfnet_session *session, struct perfnet_reader *positions)
{
	int moved;

	/* Acks may cross an END. */
	if (phase_of(session) != PERFNET_RECORDING)
		return 0;

	moved = perfnet_stream_ack(&session->recording->stream, positions);
	if (moved > 0)
		perfnet_session_progress(session);
	return min(moved, 0);
}

int perfnet_session_handle(struct perfnet_session *session, struct perfnet_incoming *frame)
{
	struct perfnet_request req;
	int err;

	if (frame->type == PERFNET_ACK)
		return ack(session, &frame->payload);
	if (frame->flags & PERFNET_FRAME_OPTIONAL && !perfnet_request_known(frame->type))
		return 0;

	req = (struct perfnet_request) { .type = frame->type, .in = frame->payload };
	err = answer(session, &req);
	perfnet_buffer_free(&req.out);
	return err;
}
