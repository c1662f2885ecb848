/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A listening port. One thread greets all callers, each in one of a fixed number
 * of slots. Only a caller that proves the key gets a session.
 */
#ifndef PERFNET_CORE_LISTENER_H
#define PERFNET_CORE_LISTENER_H

#include "core/session_list.h"

/* Puts the port into @address. With @onetime, its key replaces the shared one. */
struct perfnet_listener *perfnet_listener_new(struct perfnet_address *address,
					      struct perfnet_onetime *onetime);
void perfnet_listener_free(struct perfnet_listener *listener);

#endif
