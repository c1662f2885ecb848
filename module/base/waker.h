/* SPDX-License-Identifier: GPL-2.0 */
/* The core's waker: how sockets, rings and notifiers wake a thread, in any context but NMI. */
#ifndef PERFNET_BASE_WAKER_H
#define PERFNET_BASE_WAKER_H

#include <linux/wait.h>

#include "core/os.h"

/* Whether a wake-up would change nothing. This also works in an NMI. */
bool perfnet_wakeup_is_pending(const struct perfnet_waker *waker, enum perfnet_wakeup wakeup);

/* Turns each wake-up of someone else's wait queue into a bit of a waker. */
struct perfnet_watch {
	struct wait_queue_entry entry;
	wait_queue_head_t *queue;	/* NULL when not watching */
	struct perfnet_waker *waker;
	enum perfnet_wakeup wakeup;
};

void perfnet_watch_start(struct perfnet_watch *watch, wait_queue_head_t *queue,
			 struct perfnet_waker *waker, enum perfnet_wakeup wakeup);
void perfnet_watch_stop(struct perfnet_watch *watch);

#endif
