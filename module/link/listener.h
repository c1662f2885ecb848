/* SPDX-License-Identifier: GPL-2.0 */
/* listen=: one thread greets all callers, and only those with the key get more. */
#ifndef PERFNET_LINK_LISTENER_H
#define PERFNET_LINK_LISTENER_H

#include "link/address.h"

struct perfnet_listener *perfnet_listener_new(const union perfnet_address *address);
void perfnet_listener_free(struct perfnet_listener *listener);

#endif
