/* SPDX-License-Identifier: GPL-2.0 */
/* Splits the bytes from a target into frames, and trusts none of them. It does no I/O. */
#ifndef PERFNET_LINK_INBOX_H
#define PERFNET_LINK_INBOX_H

#include "link/link.h"

/* How many bytes of one ring the sink has taken, and how many the target has been told of. */
struct ring_progress {
	u32 ring;
	u64 taken, acked;
};

struct inbox {
	u8 *buffer;
	size_t size, start, end;
	struct key key;
	u64 seq;

	struct sink *sink;
	GHashTable *rings;	/* struct ring_progress, by the ring's number */

	/* The DATA frame in progress, which can be far larger than the buffer. */
	struct ring_progress *current;
	size_t data_left;
	bool ack_due;

	struct target_state state;
};

/* Points into the inbox, until the next inbox_room(). */
struct answer {
	u16 type;
	struct perfnet_reader payload;
};

enum inbox_result {
	INBOX_FAILED = -1,
	INBOX_EMPTY,		/* more bytes are needed */
	INBOX_WORKED,
	INBOX_ANSWER,
};

void inbox_init(struct inbox *inbox);
void inbox_clear(struct inbox *inbox);

/* For a new connection: drops what is half read, and keeps the positions. */
void inbox_restart(struct inbox *inbox, const struct key *key);

/* Returns where to receive. The caller adds the number of bytes that came to ->end. */
void *inbox_room(struct inbox *inbox, size_t *len);

/* Handles one frame, or what there is of a DATA frame. A broken seal gives EBADMSG. */
enum inbox_result inbox_next(struct inbox *inbox, struct answer *answer, GError **error);

/* Appends the positions that have moved, or @all, and counts them as acked. */
void inbox_acks(struct inbox *inbox, bool all, GByteArray *positions);

#endif
