/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The priority of a session's thread.
 *
 * A ring would overflow while its sender waited for a time slice, so the thread has the lowest
 * real-time priority while events sample. It never outranks the user's real-time tasks. But if
 * those use a CPU up, the kernel keeps a share only for ordinary tasks, and the sender would not
 * run at all. So a real-time sender keeps putting an alarm off. If the alarm goes off, its handler
 * makes the sender an ordinary task, and goes on running at intervals. The handler is an ordinary
 * task too, so its own lateness tells when the load has gone.
 *
 * There is no lock, since the sender could be starved while it held one. Instead the handler
 * lowers the thread at every run, which also undoes a raise that crossed the run before.
 */
#ifndef PERFNET_CORE_PRIORITY_H
#define PERFNET_CORE_PRIORITY_H

#include "core/os.h"

struct perfnet_priority {
	struct perfnet_thread *thread;
	struct perfnet_alarm *alarm;

	/* The thread writes these. */
	bool sampling;
	bool paused;
	u64 deadline;		/* of the alarm, as the thread last set it */

	/* The alarm's handler writes these. */
	bool starved;
	u64 next_look;
	u64 last_late;

	bool raised;		/* both write this */
};

int perfnet_priority_init(struct perfnet_priority *priority);

/* The handler has ended when this returns. It may be called twice. */
void perfnet_priority_exit(struct perfnet_priority *priority);

/* The rest is for @thread alone. This says whether events sample, and ends a pause. */
void perfnet_priority_set(struct perfnet_priority *priority, struct perfnet_thread *thread,
			  bool sampling);

/* For work that can take long, and so must not keep ordinary tasks waiting. */
void perfnet_priority_pause(struct perfnet_priority *priority);

/* Shows that the thread runs. While events sample, it must call this once a second. */
void perfnet_priority_refresh(struct perfnet_priority *priority);

#endif
