/* SPDX-License-Identifier: GPL-2.0 */
/* When to make a pass over the rings. */
#ifndef PERFNET_RECORD_PACE_H
#define PERFNET_RECORD_PACE_H

#include <linux/types.h>

struct perfnet_recording;

struct perfnet_pace {
	unsigned long due;	/* jiffies of the next pass, whatever happens */

	/* Until then, passes come as fast as a timer goes. */
	bool hurried;
	unsigned long calm;

	struct list_head bells;
	bool wants_bells;
	bool muted;

	/* With no delay, each event gets a pass while tokens last; then the rings are polled. */
	bool no_delay;
	bool polling;
	unsigned int tokens;
	unsigned long refilled;
};

void perfnet_pace_init(struct perfnet_recording *rec, u32 flags);
void perfnet_pace_replug(struct perfnet_recording *rec);
void perfnet_pace_exit(struct perfnet_recording *rec);
bool perfnet_pace_due(struct perfnet_recording *rec);

/* A bell that rings costs the task an interrupt, so bells are muted until the next pass. */
void perfnet_pace_hear_bells(struct perfnet_recording *rec);
void perfnet_pace_mute(struct perfnet_recording *rec);
void perfnet_pace_passing(struct perfnet_recording *rec);
void perfnet_pace_passed(struct perfnet_recording *rec, bool fresh);

#endif
