/* SPDX-License-Identifier: GPL-2.0 */
/* How sockets, rings and notifiers, in any context but NMI, wake a thread. */
#ifndef PERFNET_WAKER_H
#define PERFNET_WAKER_H

#include <linux/jiffies.h>
#include <linux/wait.h>

enum perfnet_news {
	PERFNET_NEWS_SOCKET,
	PERFNET_NEWS_RINGS,
	PERFNET_NEWS_BELL,
	PERFNET_NEWS_HOTPLUG,
	PERFNET_NEWS_STATE,	/* anything else: look around */
};

struct perfnet_waker {
	wait_queue_head_t queue;
	unsigned long news;
};

/* Turns the wake-ups of someone else's wait queue into news. */
struct perfnet_watch {
	struct wait_queue_entry entry;
	wait_queue_head_t *queue;	/* NULL when not watching */
	struct perfnet_waker *waker;
	enum perfnet_news news;
};

void perfnet_waker_init(struct perfnet_waker *waker);
void perfnet_wake(struct perfnet_waker *waker, enum perfnet_news news);

/* Take the news first and look afterwards, so that none is missed. */
bool perfnet_take_news(struct perfnet_waker *waker, enum perfnet_news news);

/* Until there is news in @mask, or the time @until in jiffies. */
void perfnet_sleep(struct perfnet_waker *waker, unsigned long mask, unsigned long until);

void perfnet_watch_start(struct perfnet_watch *watch, wait_queue_head_t *queue,
			 struct perfnet_waker *waker, enum perfnet_news news);
void perfnet_watch_stop(struct perfnet_watch *watch);

static inline unsigned long perfnet_sooner(unsigned long a, unsigned long b)
{
	return time_before(a, b) ? a : b;
}

#endif
