// SPDX-License-Identifier: GPL-2.0
/*
 * What the module does with a host's bytes before it calls the kernel.
 *
 * Input: a byte of settings, the size of each read less one, a hello, then frames.
 */
#include "fuzz.h"
#include "lib/framer.h"
#include "lib/payload.h"
#include "lib/span.h"
#include "lib/text.h"

#define SEALED		(1 << 0)
#define ALLOW_EXEC	(1 << 1)
#define RING_SIZE	4096
#define CPUS		4
#define PROBE_PMU	7

struct session {
	enum perfnet_phase phase;
	u32 grant;
	u32 nr_events, nr_slots, nr_probes;
	struct perfnet_span ring;
};

static bool leads_nowhere_else(const char *path)
{
	g_autofree char *framed = g_strconcat("/", path, "/", NULL);

	return !strstr(framed, "//") && !strstr(framed, "/./") && !strstr(framed, "/../");
}

static int meta(struct perfnet_request *req)
{
	const char *path;
	int err = perfnet_get_meta_path(req, &path);

	require(perfnet_path_is_plain(path) == leads_nowhere_else(path));
	require(err || (leads_nowhere_else(path) &&
			(g_str_has_prefix(path, "sys/") || g_str_has_prefix(path, "proc/") ||
			 g_str_has_prefix(path, "tracing/"))));
	return err;
}

static int begin(struct session *session, struct perfnet_request *req)
{
	struct perfnet_begin begin;
	int err = perfnet_get_begin(req, RING_SIZE, &begin);

	if (err)
		return err;
	require((u64)le32toh(begin.ring_pages | begin.backward_pages) * RING_SIZE <
		2ULL * PERFNET_MAX_RING);
	session->phase = PERFNET_RECORDING;
	session->nr_events = 0;
	session->nr_slots = 0;
	session->nr_probes = 0;
	return 0;
}

static int type_of(const char *path G_GNUC_UNUSED, u32 *type)
{
	*type = PROBE_PMU;
	return 0;
}

static int open_event(struct session *session, struct perfnet_request *req)
{
	const char *filter, *cgroup;
	struct perf_event_attr attr;
	struct perfnet_open open;
	u64 cpus, tids;
	int err;

	perfnet_get(&req->in, &open, sizeof(open));
	cpus = le32toh(open.nr_cpus);
	tids = le32toh(open.nr_tids);
	err = perfnet_check_open(req, &open, session->nr_events, session->nr_slots, CPUS) ?:
	      perfnet_get_attr(req, le32toh(open.attr_size), &attr);
	if (err)
		return err;
	perfnet_take(&req->in, (cpus + tids) * sizeof(__le32));
	err = perfnet_get_open_texts(req, &filter, &cgroup) ?: perfnet_check_pmu(req, &attr, type_of);
	if (err)
		return err;

	require(!attr.sigtrap && !attr.sig_data && !attr.aux_output && !attr.aux_sample_size);
	require(attr.size == sizeof(attr) && attr.type != PROBE_PMU);
	require(!cgroup || !*cgroup || leads_nowhere_else(cgroup));
	require(session->nr_slots + (cpus ?: 1) * (tids ?: 1) <= PERFNET_MAX_SLOTS);
	session->nr_slots += (cpus ?: 1) * (tids ?: 1);
	session->nr_events++;
	return 0;
}

static int add_probe(struct session *session, struct perfnet_request *req)
{
	struct perfnet_probe probe;
	const char *name, *place;
	int err = perfnet_get_probe(req, session->nr_probes, &probe, &name, &place);

	if (err)
		return err;
	require(!strpbrk(name, " /:\n#") && !strpbrk(place, "\n#"));
	session->nr_probes += le32toh(probe.index) == session->nr_probes;
	require(session->nr_probes <= PERFNET_MAX_PROBES);
	return 0;
}

static int choose_events(const struct session *session, struct perfnet_request *req)
{
	u32 first, end;
	int err = perfnet_get_range(req, session->nr_events, &first, &end);

	require(err || (first <= end && end <= session->nr_events));
	return err;
}

static int read_file(struct perfnet_request *req)
{
	struct perfnet_read read;
	int err = perfnet_get_read(req, &read);

	require(err || le32toh(read.len) <= PERFNET_MAX_READ);
	return err;
}

/* The reason of an END goes to the kernel's log. */
static void check_escape(const char *text)
{
	char line[64];
	size_t len = perfnet_escape(line, sizeof(line), text, strlen(text));

	require(len == strlen(line));
	while (len--)
		require(!g_ascii_iscntrl(line[len]));
}

/* The kernel's writing and the sender are the input's too: a position with ring 1 is a head. */
static void move_ring(struct perfnet_span *ring, struct perfnet_reader *in)
{
	struct perfnet_position position;

	while (perfnet_get(in, &position, sizeof(position))) {
		u64 acked = ring->acked;

		if (position.ring)
			perfnet_span_advance(ring, le64toh(position.pos));
		else
			perfnet_span_ack(ring, le64toh(position.pos));
		ring->sent += perfnet_span_run(ring, ring->sent, ring->head - ring->sent);
		require(acked <= ring->acked && ring->acked <= ring->sent &&
			ring->sent <= ring->head && ring->head - ring->acked <= ring->size);
	}
}

static void check_admitted(const struct session *session, u16 type)
{
	if (type >= PERFNET_SPAWN && type <= PERFNET_OUTPUT)
		require(session->grant & PERFNET_GRANT_EXEC);
	if (type == PERFNET_PROBE || type == PERFNET_IDENTIFY)
		require(session->grant & PERFNET_GRANT_PROBES);
	if (type >= PERFNET_RESUME)
		require(session->phase == (type == PERFNET_RESUME ? PERFNET_CUT : PERFNET_RECORDING));
}

static int serve(struct session *session, struct perfnet_request *req)
{
	switch (req->type) {
	case PERFNET_META:
	case PERFNET_META_LIST:
		return meta(req);
	case PERFNET_BEGIN:
		return begin(session, req);
	case PERFNET_OPEN:
		return open_event(session, req);
	case PERFNET_PROBE:
		return add_probe(session, req);
	case PERFNET_ENABLE:
	case PERFNET_COUNTS:
		return choose_events(session, req);
	case PERFNET_READ:
		return read_file(req);
	case PERFNET_FOLLOW:
		return perfnet_get_follow(req, &(u32){ 0 });
	case PERFNET_WALK:
		return perfnet_get_cursor(req, &(struct perfnet_cursor){});
	case PERFNET_HOLD:
		return perfnet_get_hold(req, &(struct perfnet_hold){}, &(const char *){ NULL });
	case PERFNET_RESUME:
		session->phase = PERFNET_RECORDING;
		break;
	case PERFNET_END:
		check_escape(perfnet_get_text(&req->in));
		session->phase = PERFNET_IDLE;
		break;
	default:
		perfnet_printf(&req->out, "%s", perfnet_get_text(&req->in));
	}
	return perfnet_request_parsed(req);
}

static void handle(struct session *session, const struct perfnet_incoming *frame)
{
	struct perfnet_request req = { .type = frame->type, .in = frame->payload };
	int err;

	if (frame->type == PERFNET_ACK) {
		move_ring(&session->ring, &req.in);
		return;
	}

	/* A flag that means nothing stands for a cut link. */
	if (frame->flags & ~PERFNET_FRAME_OPTIONAL && session->phase == PERFNET_RECORDING)
		session->phase = PERFNET_CUT;

	err = perfnet_request_admit(&req, session->phase, session->grant);
	if (!err) {
		check_admitted(session, req.type);
		err = serve(session, &req);
	}
	if (err) {
		perfnet_request_set_error(&req, err);
		require(*req.why && !req.out.error && !req.out.data[req.out.len - 1]);
	}
	perfnet_buffer_free(&req.out);
}

/* Each frame must be the very bytes at @expected, however they were cut into reads. */
static int take_frames(struct session *session, struct perfnet_framer *framer, const u8 **expected)
{
	struct perfnet_incoming frame;
	int ret;

	while ((ret = perfnet_framer_peek(framer, &frame)) > 0) {
		g_autofree u8 *exact = g_memdup2(frame.payload.next, frame.payload.left);

		require(frame.payload.left <= PERFNET_MAX_REQUEST);
		require(!memcmp(frame.bytes, *expected, frame.len));
		*expected += frame.len + (framer->sealed ? sizeof(struct perfnet_seal) : 0);

		/* In a block of its own, where a read past the end shows. */
		frame.payload.next = exact ?: frame.payload.next;
		handle(session, &frame);
		perfnet_framer_skip(framer, &frame);
	}
	return ret;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct perfnet_reader in = { .next = data, .left = size };
	u8 settings = next_byte(&in);
	size_t step = next_byte(&in) + 1;
	struct perfnet_framer framer = { .sealed = settings & SEALED };
	struct session session = { .ring.size = RING_SIZE };
	struct perfnet_hello hello;
	u8 key[PERFNET_KEY_SIZE];
	const u8 *expected;

	perfnet_parse_key((const char *)data, size, key);
	if (!perfnet_get(&in, &hello, sizeof(hello)) || perfnet_hello_check(&hello, true))
		return 0;
	if (framer.sealed)
		session.grant = PERFNET_GRANT_PROBES | (settings & ALLOW_EXEC ? PERFNET_GRANT_EXEC : 0);

	expected = in.next;
	while (in.left && !take_frames(&session, &framer, &expected)) {
		size_t len;
		void *room = perfnet_framer_room(&framer, &len);

		require(room && len);
		framer.bytes.len += next_bytes(&in, room, MIN(len, step * step));
	}
	take_frames(&session, &framer, &expected);
	perfnet_buffer_free(&framer.bytes);
	return 0;
}
