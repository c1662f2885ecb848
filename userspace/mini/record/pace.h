/* SPDX-License-Identifier: GPL-2.0 */
/* When to make a pass over the rings: at a wake-up, soon after an exec, and once a second. */
#ifndef PERFNET_MINI_RECORD_PACE_H
#define PERFNET_MINI_RECORD_PACE_H

#include "mini/record/cpus.h"

struct pace {
	u64 due;
	bool no_delay;
	bool polling;		/* wake-ups come too fast, and are not listened to */
	u64 credit;		/* wake-ups are paid for up to this time */

	int execs;		/* an epoll set that tells of task records, or -1 */
	bool exec_seen;
	struct perfnet_buffer bells;
};

void pace_init(struct pace *pace, u32 flags);
void pace_set_cpus(struct pace *pace, const struct cpus *online);
void pace_free(struct pace *pace);

/* @wakeups or ->execs has become readable. */
void pace_woken(struct pace *pace, int wakeups);
void pace_exec_seen(struct pace *pace);

/* Around a pass. @share is from stream_look(). */
void pace_passing(struct pace *pace);
void pace_passed(struct pace *pace, unsigned int share);

#endif
