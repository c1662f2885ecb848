/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The writers' side of a compact ring. The reader's side is that of ring.h.
 *
 * All writers run on the ring's CPU with preemption off, so they can only nest: a
 * task, a softirq, an interrupt, an NMI. An inner one ends before the outer one
 * goes on. None takes a lock, and none waits.
 *
 *	a writer				the sender, on any CPU
 *	--------				----------------------
 *	depth = nest++
 *	if (LOAD-ACQUIRE data_tail	(A)	LOAD-ACQUIRE data_head	(C)
 *	    leaves room)			send the bytes
 *		CMPXCHG reserved += size	... the host acks them
 *		STORE the record		STORE-RELEASE data_tail	(D)
 *	if (depth)
 *		nest = depth
 *	else do
 *		nest = 1
 *		head = reserved
 *		STORE-RELEASE data_head	(B)
 *		nest = 0
 *	while (head != reserved)	(E)
 *
 * B pairs with C, and D with A. Only the outermost writer publishes, since all
 * that is reserved is then written. E catches a writer that came after the head was
 * read, found the ring in use, and so left its record to be published. Between the
 * writers of one CPU, compiler barriers are enough.
 *
 * A backward ring has no tail: its head counts down, and new records overwrite
 * the oldest. It is read only while it is paused.
 */
#ifndef PERFNET_CORE_NESTED_RING_H
#define PERFNET_CORE_NESTED_RING_H

#include "core/ring_control.h"

struct perfnet_nested_ring {
	/* The ring's first bytes are mapped again after its last, so that no record is split. */
	u8 *data;
	unsigned long mask;		/* the size, less one */
	unsigned long watermark;	/* the sender is woken after so many bytes */
	unsigned long reserved;		/* like the head, these two wrap */
	unsigned long wake_at;
	unsigned int nest;
	struct perf_event_mmap_page control;	/* only data_head and data_tail are used */
};

/* Returns the depth, which is 0 for the outermost writer. */
static __always_inline unsigned int perfnet_nested_enter(struct perfnet_nested_ring *ring)
{
	unsigned int depth = READ_ONCE(ring->nest);

	/* A writer that comes between the load and the store leaves nest as it found it. */
	WRITE_ONCE(ring->nest, depth + 1);
	barrier();
	return depth;
}

/* The same, for a writer that has seen a nest of 0. */
static __always_inline void perfnet_nested_enter_outermost(struct perfnet_nested_ring *ring)
{
	WRITE_ONCE(ring->nest, 1);
	barrier();
}

/* Returns where to write @size bytes, or NULL if the ring is full. */
static __always_inline void *perfnet_nested_reserve(struct perfnet_nested_ring *ring,
						    unsigned long size)
{
	unsigned long start;

	do {
		start = READ_ONCE(ring->reserved);
		/* A, which pairs with D. */
		if (start + size - 1 - smp_load_acquire(PERFNET_TAIL(&ring->control)) > ring->mask)
			return NULL;
	} while (cmpxchg_local(&ring->reserved, start, start + size) != start);
	return ring->data + (start & ring->mask);
}

/* The same for a backward ring, which is full when it would overwrite an unfinished record. */
static __always_inline void *perfnet_nested_reserve_backward(struct perfnet_nested_ring *ring,
							     unsigned long size)
{
	unsigned long end;

	do {
		end = READ_ONCE(ring->reserved);
		if (READ_ONCE(*PERFNET_HEAD(&ring->control)) - (end - size) - 1 > ring->mask)
			return NULL;
	} while (cmpxchg_local(&ring->reserved, end, end - size) != end);
	return ring->data + ((end - size) & ring->mask);
}

/* Has the sender woken as soon as what is reserved has been published. */
static __always_inline void perfnet_nested_hurry(struct perfnet_nested_ring *ring)
{
	WRITE_ONCE(ring->wake_at, READ_ONCE(ring->reserved));
}

/* Returns true if the sender is to be woken. That means nothing for a backward ring. */
static __always_inline bool perfnet_nested_leave(struct perfnet_nested_ring *ring,
						 unsigned int depth)
{
	bool wake = false;
	unsigned long head;

	barrier();
	if (depth) {
		WRITE_ONCE(ring->nest, depth);
		return false;
	}

	for (;;) {
		head = READ_ONCE(ring->reserved);
		/* B, which pairs with C. */
		smp_store_release(PERFNET_HEAD(&ring->control), head);
		barrier();
		if (unlikely((long)(head - READ_ONCE(ring->wake_at)) >= 0)) {
			WRITE_ONCE(ring->wake_at, head + ring->watermark);
			wake = true;
		}

		barrier();
		WRITE_ONCE(ring->nest, 0);
		barrier();
		if (likely(head == READ_ONCE(ring->reserved)))	/* E */
			return wake;
		WRITE_ONCE(ring->nest, 1);
		barrier();
	}
}

#endif
