/* SPDX-License-Identifier: GPL-2.0 */
/* A compact ring in the kernel: its pages, and how its writers wake the sender. */
#ifndef PERFNET_PERF_WRITER_RING_H
#define PERFNET_PERF_WRITER_RING_H

#include <asm/local.h>
#include <linux/irq_work.h>

#include "core/nested_ring.h"
#include "core/ring.h"

struct perfnet_writer_ring {
	local_t lost;			/* samples that no record has told of yet */
	bool paused;
	int cpu;
	struct irq_work wakeup;
	struct perfnet_waker *waker;
	struct perfnet_nested_ring nested;
};

/* These take ring->os from ring_pages.c, with room for the list of pages. */
int perfnet_writer_ring_map(struct perfnet_ring *ring);
void perfnet_writer_ring_unmap(struct perfnet_ring *ring);

/* For a writer, in any context. */
void perfnet_writer_ring_queue_wakeup(struct perfnet_writer_ring *compact);

/* See struct perfnet_os. */
void perfnet_writer_ring_pause(struct perfnet_ring *ring, bool paused);

#endif
