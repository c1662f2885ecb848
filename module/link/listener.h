/* SPDX-License-Identifier: GPL-2.0 */
/* A port: one thread greets all callers, and only those with the key get more. */
#ifndef PERFNET_LINK_LISTENER_H
#define PERFNET_LINK_LISTENER_H

#include "link/address.h"

struct perfnet_once;

/* With @once, for that grant's key in place of the shared one. */
struct perfnet_listener *perfnet_listener_new(const union perfnet_address *address,
					      struct perfnet_once *once);
void perfnet_listener_address(struct perfnet_listener *listener, union perfnet_address *address);
void perfnet_listener_free(struct perfnet_listener *listener);

#endif
