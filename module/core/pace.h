/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Decides when the sender makes a pass over the rings:
 *
 * - when a ring is half full, which costs least, and once a second;
 * - soon after a task maps code, so that the host can have the file held;
 * - at every tick for a second, after a ring filled fast while an ack was late;
 * - in no-delay mode at each event, or 50 times a second when events come faster.
 */
#ifndef PERFNET_CORE_PACE_H
#define PERFNET_CORE_PACE_H

#include "core/mmap_watch.h"
#include "core/stream.h"

struct perfnet_pace {
	struct perfnet_waker *waker;
	struct perfnet_mmap_watch mmap_watch;
	u64 due;		/* the time of the next pass, if nothing wakes the sender */
	u64 hurry_until;

	bool no_delay;
	bool polling;		/* events come too fast to give each a pass */
	u64 paid_until;		/* each pass for an event moves this on by one poll */
};

void perfnet_pace_init(struct perfnet_pace *pace, u32 begin_flags, struct perfnet_waker *waker);

/* The bits that the sender is to wake for. */
unsigned int perfnet_pace_wakeups(const struct perfnet_pace *pace);

/* Takes the RING and MMAP bits, and returns whether to make a pass now. */
bool perfnet_pace_due(struct perfnet_pace *pace, struct perfnet_stream *stream);

/* Takes the MMAP bit alone, for a sender that cannot make a pass yet. */
void perfnet_pace_take_mmap_wakeup(struct perfnet_pace *pace);

/* After a pass. @fresh says that it sent records, and @busy is the stream's. */
void perfnet_pace_passed(struct perfnet_pace *pace, bool fresh, bool busy);

#endif
