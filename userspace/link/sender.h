/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sends frames. A thread of its own keeps up the heartbeat, so that the target
 * does not give up a host that waits for a slow disk or reader.
 */
#ifndef PERFNET_LINK_SENDER_H
#define PERFNET_LINK_SENDER_H

#include "link/greeting.h"

struct sender *sender_new(const struct channel *channel);
void sender_free(struct sender *sender);

/* A failure shuts the socket down, and so shows in the next read. */
void sender_send(struct sender *sender, u16 type, const void *payload, size_t len);

#endif
