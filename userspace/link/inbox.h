/* SPDX-License-Identifier: GPL-2.0 */
/* Takes apart the bytes that a target sends, and trusts none of them. It does no I/O. */
#ifndef PERFNET_LINK_INBOX_H
#define PERFNET_LINK_INBOX_H

#include "link/key.h"

/* Takes the rings' records. Its functions may not make requests. */
struct sink {
	/* Takes the whole records at the start of @bytes, and returns their size, or -1. */
	ssize_t (*data)(struct sink *sink, u32 ring, const u8 *bytes, size_t len, GError **error);

	/* Every ring has been visited, in a pass that began at @time. */
	void (*round)(struct sink *sink, u64 time);

	/* What was taken is about to be acked, so it must be written now. */
	bool (*sync)(struct sink *sink, GError **error);
};

struct flow {
	u32 ring;
	u64 taken, acked;
};

/* The target's struct perfnet_state. */
struct target_state {
	u32 flags;
	int status;
	u64 modules;
	u64 output[2];
};

struct inbox {
	u8 *buffer;
	size_t size, start, end;
	struct key key;
	u64 seq;

	struct sink *sink;
	u64 ring_size;
	GHashTable *flows;	/* struct flow, by ring */
	struct flow *flow;	/* that of the DATA frame in progress ... */
	size_t data_left;	/* ... which can be far larger than the buffer */
	bool mid_pass;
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

/* Where to receive into; add what came to ->end. */
void *inbox_room(struct inbox *inbox, size_t *len);

/* Handles one frame, or what there is of a DATA frame. A broken seal gives EBADMSG. */
enum inbox_result inbox_next(struct inbox *inbox, struct answer *answer, GError **error);

/* Appends the positions that have moved, or @all, and counts them as acked. */
void inbox_acks(struct inbox *inbox, bool all, GByteArray *positions);

#endif
