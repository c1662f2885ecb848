// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

#include "waker.h"

void perfnet_waker_init(struct perfnet_waker *waker)
{
	init_waitqueue_head(&waker->queue);
	waker->news = 0;
}

void perfnet_wake(struct perfnet_waker *waker, enum perfnet_news news)
{
	/* Orders the cause before the bit; pairs with perfnet_take_news(). */
	smp_mb__before_atomic();
	if (!test_and_set_bit(news, &waker->news))
		wake_up(&waker->queue);
}

bool perfnet_take_news(struct perfnet_waker *waker, enum perfnet_news news)
{
	return test_and_clear_bit(news, &waker->news);
}

void perfnet_sleep(struct perfnet_waker *waker, unsigned long mask, unsigned long until)
{
	long left = until - jiffies;

	if (left > 0)
		wait_event_idle_timeout(waker->queue, READ_ONCE(waker->news) & mask, left);
	cond_resched();
}

static int woken(struct wait_queue_entry *entry, unsigned int mode, int flags, void *key)
{
	struct perfnet_watch *watch = container_of(entry, struct perfnet_watch, entry);

	perfnet_wake(watch->waker, watch->news);
	return 0;
}

void perfnet_watch_start(struct perfnet_watch *watch, wait_queue_head_t *queue,
			 struct perfnet_waker *waker, enum perfnet_news news)
{
	watch->queue = queue;
	watch->waker = waker;
	watch->news = news;
	init_waitqueue_func_entry(&watch->entry, woken);
	add_wait_queue(queue, &watch->entry);

	/* For whatever happened before the watch began. */
	perfnet_wake(waker, news);
}

/* woken() runs under the queue's lock, so it is over when this returns. */
void perfnet_watch_stop(struct perfnet_watch *watch)
{
	if (watch->queue)
		remove_wait_queue(watch->queue, &watch->entry);
	watch->queue = NULL;
}
