// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "link/inbox.h"
#include "link/sender.h"
#include "lib/framer.h"
#include "util/message.h"
#include "util/signals.h"

#define SILENCE		(PERFNET_SILENCE_MS * NS_PER_MS)
#define WAIT_MS		200

/* Unanswered requests must fit the target's buffers, or both sides could block sending. */
#define WINDOW		(48 << 10)
#define CALL_OVERHEAD	256

/* For link_coalesce_reads(). Fewer bytes are a lone event or a reply, which must not wait. */
#define COALESCE_LEAST_BYTES	(16 << 10)
#define COALESCE_STEP_US	500
#define COALESCE_LONGEST	(4 * NS_PER_MS)

struct link {
	struct origin *origin;
	struct channel channel;
	struct sender *sender;
	struct inbox inbox;
	u64 received_at;
	u64 round_trip;
	int wake_fd;
	GError *failure;

	bool recording;
	u8 id[PERFNET_ID_SIZE];
	u64 resume_time;
	u64 cut_at;		/* 0 unless a resume is under way */

	GQueue calls;		/* sent and not answered, oldest first */
	size_t in_flight;
};

static void link_hang_up(struct link *link)
{
	sender_free(g_steal_pointer(&link->sender));
	close_fd(&link->channel.fd);
	link->channel.fd = -1;
}

static void link_use_channel(struct link *link, const struct channel *channel)
{
	link_hang_up(link);
	link->channel = *channel;
	link->sender = sender_new(channel);
	link->received_at = now_ns();
	inbox_restart(&link->inbox, &channel->receive_key);
}

struct link *link_new(struct origin *origin, const struct channel *channel)
{
	struct link *link = g_new0(struct link, 1);

	link->origin = origin;
	link->channel.fd = -1;
	link->round_trip = UINT64_MAX;
	signals_set_limit(1);
	link->wake_fd = -1;
	inbox_init(&link->inbox);
	link_use_channel(link, channel);
	return link;
}

void link_free(struct link *link)
{
	if (!link)
		return;

	if (link->recording)
		link_end(link, NULL);
	link_hang_up(link);
	inbox_clear(&link->inbox);
	g_clear_error(&link->failure);
	g_free(link);
}

const struct channel *link_channel(const struct link *link)
{
	return &link->channel;
}

const struct target_state *link_state(const struct link *link)
{
	return &link->inbox.state;
}

u64 link_shortest_round_trip(const struct link *link)
{
	return link->round_trip;
}

const u8 *link_recording_id(const struct link *link)
{
	return link->id;
}

void link_set_recording_id(struct link *link, const u8 *id)
{
	memcpy(link->id, id, sizeof(link->id));
}

void link_set_sink(struct link *link, struct sink *sink)
{
	link->inbox.sink = sink;
}

void link_set_signal_limit(struct link *link G_GNUC_UNUSED, int count)
{
	signals_set_limit(count);
}

void link_set_wake_fd(struct link *link, int fd)
{
	link->wake_fd = fd;
}

const GError *link_failure(const struct link *link)
{
	return link->failure;
}

void link_fail(struct link *link, const GError *error)
{
	link->failure = link->failure ?: g_error_copy(error);
}

struct call *call_new(u16 type, const void *request, size_t len)
{
	struct call *call = g_new0(struct call, 1);

	call->type = type;
	call->request = g_byte_array_append(g_byte_array_new(), request, len);
	return call;
}

void call_free(void *data)
{
	struct call *call = data;

	g_byte_array_unref(call->request);
	if (call->reply)
		g_byte_array_unref(call->reply);
	g_clear_error(&call->refusal);
	g_free(call);
}

static void send_call(void *call_data, void *link_data)
{
	const struct call *call = call_data;
	struct link *link = link_data;

	sender_send(link->sender, call->type, call->request->data, call->request->len);
}

static bool send_positions(struct link *link, u16 type, GError **error)
{
	g_autoptr(GByteArray) positions = g_byte_array_new();
	struct sink *sink = link->inbox.sink;

	if (sink && !sink->sync(sink, error))
		return false;
	inbox_acks(&link->inbox, type == PERFNET_RESUME, positions);
	sender_send(link->sender, type, positions->data, positions->len);
	return true;
}

/* The unanswered requests are sent again once RESUME is answered. */
static bool resume_on(struct link *link, const struct channel *channel, GError **error)
{
	link->cut_at = link->cut_at ?: now_ns();
	link_use_channel(link, channel);
	return send_positions(link, PERFNET_RESUME, error);
}

static bool await_resume(struct link *link, const char *why, GError **error)
{
	u64 deadline = link->cut_at + link->resume_time;
	const char *peer = link->channel.peer;
	struct channel channel;
	int pause_ms = 10;

	while (now_ns() < deadline && !signals_at_limit()) {
		u64 wait = link->origin->fd < 0 ? 3 * NS_PER_S : WAIT_MS * NS_PER_MS;
		g_autoptr(GError) refusal = NULL;

		if (link->origin->next(link->origin, link->id, MIN(deadline, now_ns() + wait),
				       &channel, &refusal))
			return resume_on(link, &channel, error);
		if (refusal && refusal->code == ESHUTDOWN)
			return fail(error, ECONNRESET, "lost the link to %s: %s", peer,
				    refusal->message);
		if (refusal && !signals_at_limit())
			poll(NULL, 0, MIN(pause_ms, ms_until(deadline)));
		pause_ms = MIN(2 * pause_ms, 1000);
	}
	if (signals_at_limit())
		return fail(error, ECANCELED, "interrupted while the link to %s was down", peer);
	return fail(error, ECONNRESET, "lost the link to %s, and it did not resume: %s", peer, why);
}

static bool link_reconnect(struct link *link, const char *why, GError **error)
{
	const char *peer = link->channel.peer;
	int signals = signals_count(), limit;
	bool resumed;

	link_hang_up(link);
	if (signals_at_limit())
		return fail(error, ECANCELED, "interrupted");
	if (!link->recording || !link->resume_time)
		return fail(error, ECONNRESET, "lost the link to %s: %s", peer, why);

	if (!link->cut_at)
		message_info("lost the link to %s: %s; waiting up to %g s for it to resume", peer,
			     why, (double)link->resume_time / NS_PER_S);
	link->cut_at = link->cut_at ?: now_ns();

	/* Only a new signal ends this wait, so the Ctrl-C that ended the recording does not. */
	limit = signals_set_limit(signals + 1);
	resumed = await_resume(link, why, error);
	signals_set_limit(limit);
	return resumed;
}

static GError *refusal_of(struct perfnet_reader *payload)
{
	u64 number = perfnet_get_le64(payload);
	int code = number && number < 4096 ? (int)number : EIO;
	g_autofree char *why = escape(perfnet_get_text(payload));
	GError *error = NULL;

	fail(&error, code, "%s", *why ? why : g_strerror(code));
	return error;
}

static bool take_answer(struct link *link, struct answer *answer, GError **error)
{
	struct call *call = link->cut_at ? NULL : g_queue_pop_head(&link->calls);

	if (link->cut_at && answer->type == PERFNET_REPLY) {
		message_info("resumed after %.1f s", (double)(now_ns() - link->cut_at) / NS_PER_S);
		link->cut_at = 0;
		g_queue_foreach(&link->calls, send_call, link);
		return true;
	}
	if (link->cut_at)
		return fail(error, ECONNRESET, "the link to %s is back, but the recording is gone",
			    link->channel.peer);

	if (!call || (answer->type == PERFNET_FILE &&
		      !perfnet_reply_may_be_bulk(call->type, call->request->data)))
		return fail(error, EPROTO, "the target broke the protocol: it answered unasked");

	link->in_flight -= call->request->len + CALL_OVERHEAD;
	if (answer->type == PERFNET_ERROR)
		call->refusal = refusal_of(&answer->payload);
	else
		call->reply = g_byte_array_append(g_byte_array_new(), answer->payload.next,
						  answer->payload.left);
	return true;
}

/*
 * TCP acks at each read, and an ACK costs the target nearly as much as sending
 * 64 KiB. So while a pass over the rings is still arriving, the read waits. That
 * delays our own ack, so it lasts at most an eighth of the silence before it.
 */
static void link_coalesce_reads(struct link *link)
{
	u64 start = now_ns(), deadline = start + MIN((start - link->received_at) / 8,
						     COALESCE_LONGEST);
	const struct sink *sink = link->inbox.sink;
	int before = COALESCE_LEAST_BYTES - 1, queued;

	while (sink && now_ns() + COALESCE_STEP_US * 1000ULL <= deadline &&
	       !ioctl(link->channel.fd, FIONREAD, &queued) && queued > before) {
		/* Nearly half a ring is a whole pass, and the ring needs the room. */
		if ((u64)queued >= MAX(sink->ring_sizes[0], sink->ring_sizes[PERFNET_RING_COMPACT]) /
				   32 * 15)
			break;
		before = queued;
		g_usleep(COALESCE_STEP_US);
	}
}

/* The target can see a cut first, and call again while our end still looks well. */
static bool wait_for_bytes(struct link *link, int timeout_ms, GError **error)
{
	struct pollfd pollers[] = {
		{ .fd = link->channel.fd, .events = POLLIN },
		{ .fd = link->recording ? link->origin->fd : -1, .events = POLLIN },
		{ .fd = link->wake_fd, .events = POLLIN },
	};
	struct channel channel;
	eventfd_t wakes;

	if (poll(pollers, G_N_ELEMENTS(pollers), timeout_ms) < 0)
		return true;
	if (pollers[0].revents) {
		link_coalesce_reads(link);
		return true;
	}
	if (pollers[2].revents)
		eventfd_read(link->wake_fd, &wakes);
	if (pollers[1].revents && link->origin->next(link->origin, link->id, 0, &channel, NULL))
		return resume_on(link, &channel, error);
	return now_ns() < link->received_at + SILENCE || link_reconnect(link, "it fell silent",
									error);
}

static bool link_receive(struct link *link, int timeout_ms, GError **error)
{
	size_t len;
	void *room = inbox_room(&link->inbox, &len);
	ssize_t got = recv(link->channel.fd, room, len, 0);

	if (got < 0 && errno == EAGAIN)
		return wait_for_bytes(link, timeout_ms, error);
	if (got <= 0)
		return link_reconnect(link, got ? g_strerror(errno) : "it hung up", error);

	link->inbox.end += got;
	link->received_at = now_ns();
	return true;
}

static bool link_step(struct link *link, int timeout_ms, GError **error)
{
	struct answer answer;

	if (signals_at_limit())
		return fail(error, ECANCELED, "interrupted");

	switch (inbox_next(&link->inbox, &answer, error)) {
	case INBOX_EMPTY:
		return link_receive(link, timeout_ms, error);
	case INBOX_WORKED:
		return !link->inbox.ack_due || send_positions(link, PERFNET_ACK, error);
	case INBOX_ANSWER:
		return take_answer(link, &answer, error);
	default:
		if ((*error)->code != EBADMSG)
			return false;
		g_clear_error(error);
		return link_reconnect(link, "a frame was altered or replayed", error);
	}
}

bool link_pump(struct link *link, int timeout_ms, GError **error)
{
	if (!link->failure && link_step(link, timeout_ms, &link->failure))
		return true;

	g_queue_clear(&link->calls);
	g_propagate_error(error, g_error_copy(link->failure));
	return false;
}

bool link_call_all(struct link *link, GPtrArray *calls, GError **error)
{
	u64 start = now_ns();
	guint sent = 0;

	while (sent < calls->len || link->calls.length) {
		while (sent < calls->len && link->in_flight < WINDOW && !link->failure) {
			struct call *call = calls->pdata[sent++];

			link->in_flight += call->request->len + CALL_OVERHEAD;
			g_queue_push_tail(&link->calls, call);
			if (!link->cut_at)
				send_call(call, link);
		}
		if (!link_pump(link, WAIT_MS, error))
			return false;
	}
	if (calls->len)
		link->round_trip = MIN(link->round_trip, now_ns() - start);
	return true;
}

GByteArray *link_call(struct link *link, u16 type, const void *request, size_t len, GError **error)
{
	g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func(call_free);
	struct call *call = call_new(type, request, len);

	g_ptr_array_add(calls, call);
	if (len > PERFNET_MAX_REQUEST) {
		fail(error, E2BIG, "the request is above the limit of 128 KiB");
		return NULL;
	}
	if (link_call_all(link, calls, error) && call->refusal)
		g_propagate_error(error, g_steal_pointer(&call->refusal));
	return g_steal_pointer(&call->reply);
}

bool link_ask(struct link *link, u16 type, const void *request, size_t len, void *reply,
	      size_t size, GError **error)
{
	g_autoptr(GByteArray) bytes = link_call(link, type, request, len, error);

	if (!bytes)
		return false;
	if (bytes->len < size)
		return fail(error, EPROTO, "the target broke the protocol: a reply is too short");
	if (size)
		memcpy(reply, bytes->data, size);
	return true;
}

bool link_begin(struct link *link, struct perfnet_begin *begin, GError **error)
{
	static const u8 none[PERFNET_ID_SIZE];

	if (!memcmp(link->id, none, sizeof(none)))
		random_bytes(link->id, sizeof(link->id));
	memcpy(begin->id, link->id, sizeof(begin->id));
	link->resume_time = le32toh(begin->resume_ms) * NS_PER_MS;
	link->inbox.state = (struct target_state) {};

	/* Even if the reply is lost, the target may have the recording. */
	link->recording = true;
	link->recording = link_ask(link, PERFNET_BEGIN, begin, sizeof(*begin), NULL, 0, error);
	return link->recording;
}

/* After a failure nothing more is parsed, but closing at once could make TCP drop END. */
static void link_end_without_reply(struct link *link, const char *why)
{
	struct pollfd poller = { .fd = link->channel.fd, .events = POLLIN };
	u64 deadline = now_ns() + NS_PER_S;

	sender_send(link->sender, PERFNET_END, why, strlen(why) + 1);
	shutdown(poller.fd, SHUT_WR);
	while (now_ns() < deadline && poll(&poller, 1, ms_until(deadline)) > 0 &&
	       recv(poller.fd, link->inbox.buffer, link->inbox.size, 0) > 0)
		;
}

void link_end(struct link *link, const char *why)
{
	g_autofree char *text = g_strndup(why ?: "", 1000);

	/* The target hangs up as soon as it has replied, if it is being unloaded. */
	link->recording = false;
	memset(link->id, 0, sizeof(link->id));
	if (!link->failure)
		link_ask(link, PERFNET_END, text, strlen(text) + 1, NULL, 0, NULL);
	else if (link->sender)
		link_end_without_reply(link, text);
}
