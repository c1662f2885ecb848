// SPDX-License-Identifier: GPL-2.0
#include "core/control.h"
#include "core/log.h"
#include "core/session.h"
#include "core/settings.h"

#define BEGIN_FLAGS	(PERFNET_BEGIN_CLOCKID | PERFNET_BEGIN_NO_DELAY | \
			 PERFNET_BEGIN_EXEC_FLUSH | PERFNET_BEGIN_RING_LOSS)
#define FOLLOW_FLAGS	(PERFNET_FOLLOW_THREADS | PERFNET_FOLLOW_CHILDREN)

static int perfnet_check_ring_pages(struct perfnet_request *req, u32 pages)
{
	if (pages > PERFNET_MAX_RING / PAGE_SIZE)
		return perfnet_refuse(req, -E2BIG, "a ring's limit is 1 GiB; use a smaller -m");
	return pages & (pages - 1) ? perfnet_request_malformed(req) : 0;
}

static int perfnet_check_clock(struct perfnet_request *req, u32 clock)
{
	if (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW ||
	    clock == CLOCK_BOOTTIME || clock == CLOCK_TAI)
		return 0;
	return perfnet_refuse(req, -EINVAL, "perf cannot use clock %u", clock);
}

static int perfnet_check_begin(struct perfnet_request *req, const struct perfnet_begin *begin)
{
	static const u8 no_id[PERFNET_ID_SIZE];
	u32 flags = le32_to_cpu(begin->flags);

	if (flags & ~BEGIN_FLAGS || begin->reserved || !memcmp(begin->id, no_id, sizeof(no_id)))
		return perfnet_request_malformed(req);
	if (begin->ring_pages && perfnet_os_lacks() & PERFNET_LACKS_LOST_COUNT &&
	    !(flags & PERFNET_BEGIN_RING_LOSS))
		return perfnet_refuse(req, -ENOPKG,
				      "this host could not count what the target's kernel loses; update the host's perfnet");
	if (le32_to_cpu(begin->resume_ms) > PERFNET_MAX_RESUME_MS)
		return perfnet_refuse(req, -E2BIG, "the limit of --resume-timeout is one day");
	if (flags & PERFNET_BEGIN_CLOCKID && perfnet_check_clock(req, le32_to_cpu(begin->clockid)))
		return -EINVAL;
	return perfnet_check_ring_pages(req, le32_to_cpu(begin->ring_pages)) ?:
	       perfnet_check_ring_pages(req, le32_to_cpu(begin->backward_pages));
}

int perfnet_serve_begin(struct perfnet_request *req)
{
	struct perfnet_session *session = req->session;
	struct perfnet_recording *rec;
	struct perfnet_begin begin;
	int err;

	perfnet_get(&req->in, &begin, sizeof(begin));
	err = perfnet_check_begin(req, &begin);
	if (err)
		return err;
	if (perfnet_session_streams(session) && !memcmp(req->rec->id, begin.id, sizeof(begin.id)))
		return 0;
	if (READ_ONCE(perfnet_shutting_down))
		return perfnet_refuse(req, -ESHUTDOWN, "%s", perfnet_os.ending_refusal);
	if (READ_ONCE(session->ending))
		return perfnet_refuse(req, -ESHUTDOWN, "%s", session->onetime ?
				      "the one-time key is withdrawn" : perfnet_os.ending_refusal);

	if (req->rec)
		perfnet_log("the recording for %s is cut short: a new one begins",
			    session->peer.name);
	perfnet_session_set_recording(session, NULL);
	req->rec = NULL;

	rec = perfnet_recording_new(&begin, session->waker, req);
	if (IS_ERR(rec))
		return PTR_ERR(rec);
	perfnet_session_set_recording(session, rec);
	return 0;
}

int perfnet_serve_rings(struct perfnet_request *req)
{
	struct perfnet_stream *stream = &req->rec->stream;
	u32 kind, pages[PERFNET_RING_KINDS];
	int err = 0;

	if (!perfnet_os.check_compact_clock)
		return perfnet_refuse(req, -EOPNOTSUPP, "the mini recorder has no writer of its own");

	for (kind = 0; !err && kind < PERFNET_RING_KINDS; kind++) {
		pages[kind] = perfnet_get_le32(&req->in);
		err = perfnet_check_ring_pages(req, pages[kind]);
		if (!err && pages[kind] && !pages[kind & ~PERFNET_RING_COMPACT])
			err = perfnet_request_malformed(req);
	}
	if (err || !memcmp(pages, stream->pages, sizeof(pages)))
		return err;
	if (stream->rings.len || req->rec->events.len)
		return perfnet_request_malformed(req);

	err = perfnet_os.check_compact_clock(req);
	if (!err)
		memcpy(stream->pages, pages, sizeof(pages));
	return err;
}

/* @len is what follows the struct perfnet_follow. */
static bool perfnet_follow_is_whole(u32 flags, size_t len)
{
	if (flags == PERFNET_FOLLOW_NAMES)
		return !(len % PERFNET_NAME_SIZE) && len <= PERFNET_MAX_NAMES * PERFNET_NAME_SIZE;
	if (flags == PERFNET_FOLLOW_USER)
		return len == sizeof(__le32);
	return !(flags & ~FOLLOW_FLAGS) && !(len % sizeof(__le32));
}

int perfnet_serve_follow(struct perfnet_request *req)
{
	struct perfnet_follow follow;
	int err;

	if (!perfnet_get(&req->in, &follow, sizeof(follow)) || !req->in.left || follow.reserved ||
	    !perfnet_follow_is_whole(le32_to_cpu(follow.flags), req->in.left))
		return perfnet_request_malformed(req);
	if (le32_to_cpu(follow.flags) & ~FOLLOW_FLAGS && !(perfnet_os.caps & PERFNET_CAP_FOLLOW))
		return perfnet_refuse(req, -EOPNOTSUPP,
				      "the target cannot choose tasks in that way");

	err = perfnet_os_follow(req, le32_to_cpu(follow.flags));
	req->rec->follows |= !err;
	return err;
}

int perfnet_serve_running(struct perfnet_request *req)
{
	bool repeated = req->rec->running;

	WRITE_ONCE(req->rec->running, true);
	req->session->backoff_ms = 0;
	if (req->session->dials && !repeated)
		perfnet_os_dial_event(PERFNET_DIAL_RUNNING);
	return 0;
}

/* The dispatcher makes the pass, as for every request that has .flushes in its table. */
int perfnet_serve_flush(struct perfnet_request *req)
{
	return perfnet_request_parsed(req);
}

int perfnet_serve_snapshot(struct perfnet_request *req)
{
	if (perfnet_stream_snapshot(&req->rec->stream, perfnet_get_le64(&req->in)))
		return perfnet_refuse(req, -EBUSY, "the last snapshot is not acked yet");
	return 0;
}

int perfnet_serve_resume(struct perfnet_request *req)
{
	if (perfnet_recording_resume(req->rec, &req->in))
		return perfnet_refuse(req, -ERANGE, "the host's positions are not in the rings");

	WRITE_ONCE(req->session->cut, false);
	req->session->backoff_ms = 0;
	return 0;
}

int perfnet_serve_stop(struct perfnet_request *req)
{
	perfnet_recording_stop(req->rec);
	return 0;
}

int perfnet_serve_end(struct perfnet_request *req)
{
	struct perfnet_session *session = req->session;
	const char *why = perfnet_get_text(&req->in);

	if (!*why)
		return 0;

	perfnet_log("%s rejected the recording: %s", session->peer.name, why);
	if (session->dials && perfnet_os_dial_event(PERFNET_DIAL_REJECTED))
		WRITE_ONCE(session->ending, true);
	return 0;
}
