/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where a ring's bytes stand between the kernel and the host:
 *
 *	acked <= sent <= head <= acked + size
 *
 * The socket may still read the pages of [acked, sent), so the kernel may
 * write only below acked + size.
 */
#ifndef PERFNET_CORE_SPAN_H
#define PERFNET_CORE_SPAN_H

#include "core/env.h"

struct perfnet_span {
	u64 acked;
	u64 sent;
	u64 head;
	u64 size;		/* a power of two */
};

/*
 * A 32-bit kernel's head wraps at 4 GiB, and no ring is that large, so its low half is enough.
 * The process that loaded the module can write to the control page, so it is checked.
 */
static inline void perfnet_span_advance(struct perfnet_span *span, u32 low_head)
{
	u64 head = span->head + (u32)(low_head - span->head);

	if (head - span->acked <= span->size && !(head % 8))
		span->head = head;
}

static inline int perfnet_span_ack(struct perfnet_span *span, u64 pos)
{
	if (pos < span->acked || pos > span->sent || pos % 8)
		return -ERANGE;
	span->acked = pos;
	return 0;
}

/* How much of @len bytes from @offset lies before the ring's end. */
static inline u64 perfnet_span_run(const struct perfnet_span *span, u64 offset, u64 len)
{
	u64 room = span->size - (offset & (span->size - 1));

	return len < room ? len : room;
}

#endif
