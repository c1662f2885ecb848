// SPDX-License-Identifier: GPL-2.0
#include <linux/swait.h>

#include "base/waker.h"

struct perfnet_waker {
	/* Its lock is raw, so a hard interrupt can take it under PREEMPT_RT. */
	struct swait_queue_head queue;
	unsigned long bits;
};

struct perfnet_waker *perfnet_os_waker_new(void)
{
	struct perfnet_waker *waker = kzalloc(sizeof(*waker), GFP_KERNEL);

	if (waker)
		init_swait_queue_head(&waker->queue);
	return waker;
}

void perfnet_os_waker_free(struct perfnet_waker *waker)
{
	kfree(waker);
}

void perfnet_os_wake(struct perfnet_waker *waker, enum perfnet_wakeup wakeup)
{
	/* Orders the cause before the bit; pairs with perfnet_os_take_wakeup(). */
	smp_mb__before_atomic();
	if (!test_and_set_bit(wakeup, &waker->bits) && swq_has_sleeper(&waker->queue))
		swake_up_one(&waker->queue);
}

notrace bool perfnet_wakeup_is_pending(const struct perfnet_waker *waker,
				       enum perfnet_wakeup wakeup)
{
	/* Orders the cause before the test; pairs with perfnet_os_take_wakeup(). */
	smp_mb();
	return test_bit(wakeup, &waker->bits);
}

bool perfnet_os_take_wakeup(struct perfnet_waker *waker, enum perfnet_wakeup wakeup)
{
	return test_and_clear_bit(wakeup, &waker->bits);
}

void perfnet_os_sleep(struct perfnet_waker *waker, unsigned int mask, u64 until)
{
	u64 now = perfnet_os_now_ms();
	long timeout = msecs_to_jiffies(min_t(u64, until - now, INT_MAX / 2));

	if (until > now)
		swait_event_idle_timeout_exclusive(waker->queue, READ_ONCE(waker->bits) & mask,
						   timeout);
	cond_resched();
}

static int perfnet_watch_woken(struct wait_queue_entry *entry, unsigned int mode, int flags,
			       void *key)
{
	struct perfnet_watch *watch = container_of(entry, struct perfnet_watch, entry);

	perfnet_os_wake(watch->waker, watch->wakeup);
	return 0;
}

void perfnet_watch_start(struct perfnet_watch *watch, wait_queue_head_t *queue,
			 struct perfnet_waker *waker, enum perfnet_wakeup wakeup)
{
	watch->queue = queue;
	watch->waker = waker;
	watch->wakeup = wakeup;
	init_waitqueue_func_entry(&watch->entry, perfnet_watch_woken);
	add_wait_queue(queue, &watch->entry);

	/* For whatever happened before the watch began. */
	perfnet_os_wake(waker, wakeup);
}

/* The callback runs under the queue's lock, so it has ended when this returns. */
void perfnet_watch_stop(struct perfnet_watch *watch)
{
	if (watch->queue)
		remove_wait_queue(watch->queue, &watch->entry);
	watch->queue = NULL;
}
