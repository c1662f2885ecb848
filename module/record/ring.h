/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One CPU's perf ring, which is also the retransmit buffer.
 *
 *	kernel					perfnet
 *	------					-------
 *	if (LOAD data_tail leaves room)	(A)	LOAD-ACQUIRE data_head	(C)
 *		STORE the record		splice the pages
 *		smp_wmb()		(B)	... the host acks them
 *		STORE data_head			STORE-RELEASE data_tail	(D)
 *
 * B pairs with C, and D with the control dependency A. The socket reads the
 * pages long after the send returns and, on loopback, even after the TCP ACK.
 * Only the host's own ack proves that they have been read.
 */
#ifndef PERFNET_RECORD_RING_H
#define PERFNET_RECORD_RING_H

#include "link/conn.h"
#include "lib/request.h"
#include "lib/span.h"

struct perfnet_ring_setup {
	u32 pages;
	bool is_bell;
	bool use_clockid;
	clockid_t clockid;
	struct perfnet_waker *waker;
};

struct perfnet_ring {
	struct list_head node;
	u32 number;
	struct perfnet_span span;

	struct file *owner;		/* a dummy event; only a bell's is enabled */
	unsigned int epoch;		/* of a bell's CPU, when it was opened */
	unsigned long address;		/* in the loader's address space */
	struct perfnet_watch watch;
	struct perf_event_mmap_page *control;

	/* A backward ring is sent by snapshots, and is paused until they are acked. */
	u64 bias;			/* from a position to an offset in the ring */
	u64 last_head;
	bool paused;

	u32 nr_pages;			/* those that we hold a reference to */
	struct bio_vec pages[];
};

static inline bool perfnet_ring_is_backward(u32 number)
{
	return number >= PERFNET_MAX_CPUS;
}

struct perfnet_ring *perfnet_ring_new(u32 number, const struct perfnet_ring_setup *setup,
				      struct perfnet_request *req);
void perfnet_ring_free(struct perfnet_ring *ring);

/* The bytes that the kernel has written and the host has not acked. */
u64 perfnet_ring_fill(const struct perfnet_ring *ring);

/* Takes the kernel's head. True if there is something to send. */
bool perfnet_ring_look(struct perfnet_ring *ring);
int perfnet_ring_send(struct perfnet_ring *ring, struct perfnet_conn *conn);
int perfnet_ring_ack(struct perfnet_ring *ring, u64 pos);

/* A snapshot: pause, wait for an RCU grace period, then capture. */
void perfnet_ring_set_paused(struct perfnet_ring *ring, bool paused);
void perfnet_ring_capture(struct perfnet_ring *ring);

#endif
