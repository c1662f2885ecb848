/* SPDX-License-Identifier: GPL-2.0 */
/* Cuts the bytes that a host sends into frames. */
#ifndef PERFNET_LIB_FRAMER_H
#define PERFNET_LIB_FRAMER_H

#include "lib/buffer.h"

struct perfnet_framer {
	struct perfnet_buffer bytes;
	size_t start;		/* of the next frame */
	bool sealed;
};

/* Points into the framer, until the next perfnet_framer_room(). */
struct perfnet_incoming {
	u16 type;
	u16 flags;
	const u8 *bytes;	/* header, payload, seal */
	size_t len;		/* of the header and the payload */
	struct perfnet_reader payload;
};

/*
 * Returns room for @len received bytes, which the caller then adds to bytes.len.
 * It is NULL while the longest frame is buffered already, or with bytes.error set.
 */
void *perfnet_framer_room(struct perfnet_framer *framer, size_t *len);

/* 1 for a whole frame, 0 if more bytes are needed, or -EMSGSIZE. */
int perfnet_framer_peek(const struct perfnet_framer *framer, struct perfnet_incoming *frame);
void perfnet_framer_skip(struct perfnet_framer *framer, const struct perfnet_incoming *frame);

/* 0, or -EPROTO if @hello is not from a perfnet peer in the wanted role. */
int perfnet_hello_check(const struct perfnet_hello *hello, bool from_host);

/*
 * Whether the reply may come as a FILE frame, which has no seal. @payload is the
 * request's or the reply's. A walk without maps tells the host whom to attach to,
 * so it is sealed.
 */
static inline bool perfnet_reply_may_be_bulk(u16 type, const void *payload)
{
	const struct perfnet_cursor *cursor = payload;

	return type == PERFNET_READ ||
	       (type == PERFNET_WALK && !(le32_to_cpu(cursor->flags) & PERFNET_WALK_NO_MAPS));
}

#endif
