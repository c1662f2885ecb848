/* SPDX-License-Identifier: GPL-2.0 */
/* Greets callers in the main thread, so that a stranger costs one slot and no session. */
#ifndef PERFNET_MINI_LINK_LISTENER_H
#define PERFNET_MINI_LINK_LISTENER_H

#include <poll.h>

#include "mini/link/address.h"

#define LISTENER_SLOTS	32
#define LISTENER_FDS	(LISTENER_SLOTS + 1)

/* Returns the port. */
int listener_open(const struct address *address);

/* Says what to poll, and until when; a step then takes the outcome. */
u64 listener_prepare(struct pollfd fds[LISTENER_FDS]);
void listener_step(const struct pollfd fds[LISTENER_FDS]);

#endif
