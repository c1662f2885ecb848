/* SPDX-License-Identifier: GPL-2.0 */
/* The core's waker, with an epoll set for each of its bits. */
#ifndef PERFNET_MINI_BASE_WAKER_H
#define PERFNET_MINI_BASE_WAKER_H

#include <sys/epoll.h>

#include "mini/base/base.h"

/* Has epoll's @events on @fd set a bit, until @fd is closed or unwatched. */
int waker_watch(struct perfnet_waker *waker, enum perfnet_wakeup wakeup, int fd, u32 events);
void waker_unwatch(struct perfnet_waker *waker, enum perfnet_wakeup wakeup, int fd);

#endif
