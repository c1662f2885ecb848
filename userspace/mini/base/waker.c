// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "mini/base/waker.h"

#define EVENTS_AT_ONCE	64

struct perfnet_waker {
	int sets[PERFNET_NR_WAKEUPS];	/* -1 until first used */
	int eventfd;			/* for other threads to end a sleep */
	atomic_uint bits;
	atomic_bool sleeping;
};

struct perfnet_waker *perfnet_os_waker_new(void)
{
	struct perfnet_waker *waker = calloc(1, sizeof(*waker));

	if (!waker)
		return NULL;

	memset(waker->sets, -1, sizeof(waker->sets));
	waker->eventfd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	waker->sets[PERFNET_WAKEUP_SOCKET] = epoll_create1(EPOLL_CLOEXEC);
	if (waker->eventfd < 0 || waker->sets[PERFNET_WAKEUP_SOCKET] < 0) {
		perfnet_os_waker_free(waker);
		return NULL;
	}
	return waker;
}

void perfnet_os_waker_free(struct perfnet_waker *waker)
{
	for (int i = 0; i < PERFNET_NR_WAKEUPS; i++)
		drop_fd(&waker->sets[i]);
	drop_fd(&waker->eventfd);
	free(waker);
}

int waker_watch(struct perfnet_waker *waker, enum perfnet_wakeup wakeup, int fd, u32 events)
{
	struct epoll_event wanted = { .events = events };
	int *set = &waker->sets[wakeup];

	/* For whatever happened before the watch began. */
	perfnet_os_wake(waker, wakeup);
	if (*set < 0)
		*set = epoll_create1(EPOLL_CLOEXEC);
	return *set < 0 ? -errno : or_errno(epoll_ctl(*set, EPOLL_CTL_ADD, fd, &wanted));
}

void waker_unwatch(struct perfnet_waker *waker, enum perfnet_wakeup wakeup, int fd)
{
	epoll_ctl(waker->sets[wakeup], EPOLL_CTL_DEL, fd, NULL);
}

/* This sets @bits and then reads @sleeping, and a sleeper does the reverse, so one sees the other. */
void perfnet_os_wake(struct perfnet_waker *waker, enum perfnet_wakeup wakeup)
{
	waker->bits |= 1U << wakeup;
	if (waker->sleeping)
		eventfd_write(waker->eventfd, 1);
}

bool perfnet_os_take_wakeup(struct perfnet_waker *waker, enum perfnet_wakeup wakeup)
{
	return atomic_fetch_and(&waker->bits, ~(1U << wakeup)) & 1U << wakeup;
}

/* Polling a ring clears its wake-up, so it is the outer poll that counts, not epoll's answer. */
static void waker_poll(struct perfnet_waker *waker, unsigned int mask, u64 until)
{
	struct pollfd fds[PERFNET_NR_WAKEUPS + 1];
	struct epoll_event events[EVENTS_AT_ONCE];
	unsigned int bits;
	eventfd_t count;

	waker->sleeping = true;
	bits = waker->bits;
	for (int i = 0; i < PERFNET_NR_WAKEUPS; i++)
		fds[i] = (struct pollfd) { mask & ~bits & 1U << i ? waker->sets[i] : -1, POLLIN, 0 };
	fds[PERFNET_NR_WAKEUPS] = (struct pollfd) { waker->eventfd, POLLIN, 0 };
	poll(fds, ARRAY_SIZE(fds), bits & mask ? 0 : poll_timeout(until));
	waker->sleeping = false;

	for (int i = 0; i < PERFNET_NR_WAKEUPS; i++) {
		if (fds[i].revents) {
			epoll_wait(waker->sets[i], events, EVENTS_AT_ONCE, 0);
			waker->bits |= 1U << i;
		}
	}
	if (fds[PERFNET_NR_WAKEUPS].revents)
		eventfd_read(waker->eventfd, &count);
}

/* It polls even when there is no time to sleep, since only polling sets the bits. */
void perfnet_os_sleep(struct perfnet_waker *waker, unsigned int mask, u64 until)
{
	do
		waker_poll(waker, mask, until);
	while (!(waker->bits & mask) && perfnet_os_now_ms() < until);
}
