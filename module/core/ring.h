/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One CPU's ring, which is also the retransmit buffer. It is perf's, or a compact
 * one, whose writers are in nested_ring.h.
 *
 *	kernel					perfnet
 *	------					-------
 *	if (LOAD data_tail leaves room)	(A)	LOAD-ACQUIRE data_head	(C)
 *		STORE the record		send the bytes
 *		smp_wmb()		(B)	... the host acks them
 *		STORE data_head			STORE-RELEASE data_tail	(D)
 *
 * B pairs with C, and D with the control dependency A. The module splices the
 * pages, and the socket reads them long after the send returns: on loopback even
 * after the TCP ACK. Only the host's own ack proves that they have been read.
 */
#ifndef PERFNET_CORE_RING_H
#define PERFNET_CORE_RING_H

#include "core/conn.h"
#include "core/ring_control.h"
#include "core/span.h"

struct perfnet_ring_config {
	u32 pages;
	bool watches_mmap;		/* see mmap_watch.h */
	bool use_clockid;
	clockid_t clockid;
	struct perfnet_waker *waker;
};

/* See ring_loss.h. */
struct perfnet_tally {
	u64 lost;
	unsigned long head;		/* where the last pause was */
	bool is_due;			/* no record has been seen since then */
	bool is_inexact;
};

struct perfnet_ring {
	u32 number;			/* as in struct perfnet_position */
	struct perfnet_span span;
	struct file *owner;		/* of perf's ring: a dummy, so that events may come and go */
	struct perf_event_mmap_page *control;
	struct perfnet_os_ring *os;
	const struct perfnet_ring *beside;	/* of a compact ring: perf's of the same direction */

	/* A backward ring is sent in snapshots, and is paused until each is acked. */
	u64 bias;			/* from a position to an offset in the ring */
	unsigned long last_head;
	unsigned long written;		/* from the last snapshot to that, or the size */
	bool paused;
	struct perfnet_tally tally;
};

static inline int perfnet_ring_cpu(const struct perfnet_ring *ring)
{
	return ring->number % PERFNET_MAX_CPUS;
}

static inline bool perfnet_ring_is_backward(const struct perfnet_ring *ring)
{
	return ring->number / PERFNET_MAX_CPUS & PERFNET_RING_BACKWARD;
}

static inline bool perfnet_ring_is_compact(const struct perfnet_ring *ring)
{
	return ring->number / PERFNET_MAX_CPUS & PERFNET_RING_COMPACT;
}

/* It wraps. The records before it may be read. */
static inline unsigned long perfnet_ring_head(const struct perfnet_ring *ring)
{
	/* C, which pairs with B. */
	return smp_load_acquire(PERFNET_HEAD(ring->control));
}

/* The 8 bytes at @offset, which is aligned and may be beyond the ring's size. */
static inline u64 perfnet_ring_word(const struct perfnet_ring *ring, u64 offset)
{
	return perfnet_os_ring_word(ring, offset & (ring->span.size - 1));
}

/* A packet holds just under 64 KiB, so an exact half would need one packet more. */
static inline u64 perfnet_ring_watermark(const struct perfnet_ring *ring)
{
	return ring->span.size / 64 * 31;
}

struct perfnet_ring *perfnet_ring_new(u32 number, const struct perfnet_ring_config *config,
				      struct perfnet_request *req);
void perfnet_ring_free(struct perfnet_ring *ring);

/* The bytes that the kernel has written and the host has not acked. */
u64 perfnet_ring_fill(const struct perfnet_ring *ring);

/* Reads the kernel's head, and returns how many bytes there are to send. */
u64 perfnet_ring_take_head(struct perfnet_ring *ring);
int perfnet_ring_send(struct perfnet_ring *ring, struct perfnet_conn *conn);
int perfnet_ring_ack(struct perfnet_ring *ring, u64 pos);

/* The header of the record at @offset, with a size of 0 unless that is whole within @len bytes. */
struct perf_event_header perfnet_ring_record(const struct perfnet_ring *ring, u64 offset, u64 len);

/* That of the ring's owner. Its records have no fields and no trailer. */
struct perf_event_attr perfnet_ring_dummy(const struct perfnet_ring *ring,
					  const struct perfnet_ring_config *config);

/* A snapshot takes three steps: pause, wait for an RCU grace period, capture. */
void perfnet_ring_pause(struct perfnet_ring *ring, bool paused);
void perfnet_ring_capture(struct perfnet_ring *ring);

#endif
