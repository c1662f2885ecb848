// SPDX-License-Identifier: GPL-2.0
#include "link/inbox.h"

/* A buffer of this size stays in the CPU's cache between the read and the write. */
#define BUFFER_SIZE	(512 << 10)
#define LONGEST_RECORD	65535

void inbox_init(struct inbox *inbox)
{
	*inbox = (struct inbox) {
		.buffer = g_malloc(BUFFER_SIZE),
		.size = BUFFER_SIZE,
		.rings = g_hash_table_new_full(g_int_hash, g_int_equal, NULL, g_free),
	};
}

void inbox_clear(struct inbox *inbox)
{
	g_free(inbox->buffer);
	g_hash_table_unref(inbox->rings);
}

void inbox_restart(struct inbox *inbox, const struct key *key)
{
	inbox->start = 0;
	inbox->end = 0;
	inbox->data_left = 0;
	inbox->seq = 0;
	inbox->key = *key;
}

void *inbox_room(struct inbox *inbox, size_t *len)
{
	inbox->end -= inbox->start;
	memmove(inbox->buffer, inbox->buffer + inbox->start, inbox->end);
	inbox->start = 0;

	/* Only a long reply can fill the buffer, and its length has been checked. */
	if (inbox->end == inbox->size) {
		inbox->size += BUFFER_SIZE;
		inbox->buffer = g_realloc(inbox->buffer, inbox->size);
	}
	*len = inbox->size - inbox->end;
	return inbox->buffer + inbox->end;
}

static enum inbox_result protocol_error(GError **error, const char *what)
{
	fail(error, EPROTO, "the target broke the protocol: %s", what);
	return INBOX_FAILED;
}

static struct ring_progress *inbox_ring_at(struct inbox *inbox,
					   const struct perfnet_position *position)
{
	u32 ring = le32toh(position->ring);
	struct ring_progress *progress = g_hash_table_lookup(inbox->rings, &ring);

	if (!progress && ring < PERFNET_RING_KINDS * PERFNET_MAX_CPUS) {
		progress = g_new0(struct ring_progress, 1);
		progress->ring = ring;
		g_hash_table_insert(inbox->rings, &progress->ring, progress);
	}
	return progress && progress->taken == le64toh(position->pos) ? progress : NULL;
}

/* Each ack wakes the target's sender, so one is sent only when the ring needs the room. */
static bool needs_ack(const struct inbox *inbox)
{
	u64 unacked = inbox->current->taken - inbox->current->acked;
	u64 ring_size = inbox->sink->ring_sizes[inbox->current->ring / PERFNET_MAX_CPUS];

	if (!inbox->data_left)
		return unacked >= ring_size / 4;
	return unacked >= ring_size / 2 && inbox->data_left >= ring_size / 8;
}

static enum inbox_result continue_data(struct inbox *inbox, GError **error)
{
	size_t len = MIN(inbox->end - inbox->start, inbox->data_left);
	ssize_t taken = inbox->sink->data(inbox->sink, inbox->current->ring,
					  inbox->buffer + inbox->start, len, error);

	if (taken < 0)
		return INBOX_FAILED;
	if (!taken)
		return len == inbox->data_left || len > LONGEST_RECORD ?
		       protocol_error(error, "a record is cut short") : INBOX_EMPTY;

	inbox->start += taken;
	inbox->data_left -= taken;
	inbox->current->taken += taken;
	inbox->ack_due |= needs_ack(inbox);
	return INBOX_WORKED;
}

static enum inbox_result begin_data(struct inbox *inbox, struct perfnet_reader *in, u32 len,
				    GError **error)
{
	struct perfnet_position from;

	if (len < sizeof(from) || len - sizeof(from) > PERFNET_MAX_RING || !inbox->sink)
		return protocol_error(error, "a data frame is out of place");
	if (!perfnet_get(in, &from, sizeof(from)))
		return INBOX_EMPTY;

	inbox->current = inbox_ring_at(inbox, &from);
	if (!inbox->current)
		return protocol_error(error, "a ring's bytes are missing or repeated");
	inbox->start = inbox->end - in->left;
	inbox->data_left = len - sizeof(from);
	return INBOX_WORKED;
}

static enum inbox_result take_round(struct inbox *inbox, struct perfnet_reader *in, GError **error)
{
	u64 time = perfnet_get_le64(in);
	struct perfnet_position head;

	/* A heartbeat from outside a recording has no time. */
	if (!inbox->sink || !time)
		return INBOX_WORKED;

	while (in->left) {
		struct ring_progress *progress = NULL;

		if (perfnet_get(in, &head, sizeof(head)))
			progress = inbox_ring_at(inbox, &head);
		if (!progress)
			return protocol_error(error, "a round lists bytes that never came");
		inbox->ack_due |= progress->taken != progress->acked;
	}
	inbox->sink->end_pass(inbox->sink, time);
	return INBOX_WORKED;
}

static enum inbox_result take_state(struct inbox *inbox, struct perfnet_reader *in, GError **error)
{
	struct perfnet_state state;

	if (!perfnet_get(in, &state, sizeof(state)))
		return protocol_error(error, "a state frame is too short");

	inbox->state = (struct target_state) {
		.flags = le32toh(state.flags),
		.status = (int)le32toh(state.status),
		.modules = le64toh(state.modules),
		.output = { le64toh(state.output[0]), le64toh(state.output[1]) },
	};
	return INBOX_WORKED;
}

static bool seal_is_valid(struct inbox *inbox, const struct perfnet_seal *seal, size_t len)
{
	const struct iovec sealed = {
		inbox->buffer + inbox->start,
		sizeof(struct perfnet_frame) + len + sizeof(seal->seq),
	};
	u8 mac[PERFNET_MAC_SIZE];

	key_mac(&inbox->key, &sealed, 1, mac);
	return mac_equal(mac, seal->mac) && le64toh(seal->seq) == inbox->seq++;
}

static enum inbox_result take_frame(struct inbox *inbox, const struct perfnet_frame *header,
				    struct answer *answer, GError **error)
{
	switch (answer->type) {
	case PERFNET_REPLY:
	case PERFNET_ERROR:
	case PERFNET_FILE:
		return INBOX_ANSWER;
	case PERFNET_ROUND:
		return take_round(inbox, &answer->payload, error);
	case PERFNET_STATE:
		return take_state(inbox, &answer->payload, error);
	default:
		if (le16toh(header->flags) & PERFNET_FRAME_OPTIONAL)
			return INBOX_WORKED;
		return protocol_error(error, "a frame is of an unknown type; a newer perfnet may know it");
	}
}

enum inbox_result inbox_next(struct inbox *inbox, struct answer *answer, GError **error)
{
	struct perfnet_reader in = { inbox->buffer + inbox->start, inbox->end - inbox->start,
				     false };
	struct perfnet_frame header;
	struct perfnet_seal seal;
	bool sealed;
	u32 len;

	if (inbox->data_left)
		return continue_data(inbox, error);
	if (!perfnet_get(&in, &header, sizeof(header)))
		return INBOX_EMPTY;

	len = le32toh(header.len);
	answer->type = le16toh(header.type);
	if (answer->type == PERFNET_DATA)
		return begin_data(inbox, &in, len, error);
	if (len > PERFNET_MAX_REPLY)
		return protocol_error(error, "a frame is above the limit of 8 MiB");

	sealed = inbox->key.present && answer->type != PERFNET_FILE;
	answer->payload = (struct perfnet_reader) { perfnet_take(&in, len), len, false };
	if (in.failed || (sealed && !perfnet_get(&in, &seal, sizeof(seal))))
		return INBOX_EMPTY;
	if (sealed && !seal_is_valid(inbox, &seal, len)) {
		fail(error, EBADMSG, "a frame was altered or replayed");
		return INBOX_FAILED;
	}

	inbox->start = inbox->end - in.left;
	return take_frame(inbox, &header, answer, error);
}

void inbox_acks(struct inbox *inbox, bool all, GByteArray *positions)
{
	GHashTableIter iter;
	struct ring_progress *progress;

	g_hash_table_iter_init(&iter, inbox->rings);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&progress)) {
		const struct perfnet_position position = {
			.ring = htole32(progress->ring),
			.pos = htole64(progress->taken),
		};

		if (progress->taken && (all || progress->taken != progress->acked))
			append(positions, &position, sizeof(position));
		progress->acked = progress->taken;
	}
	inbox->ack_due = false;
}
