/* SPDX-License-Identifier: GPL-2.0 */
/* From a host's frame to the function that serves it, and back. */
#ifndef PERFNET_CORE_DISPATCH_H
#define PERFNET_CORE_DISPATCH_H

#include "core/session.h"

/* Whether @type is a request that this target knows. */
bool perfnet_is_request(u16 type);

/* Takes an ack, or answers a request. An error means that the link is broken. */
int perfnet_dispatch(struct perfnet_session *session, struct perfnet_incoming *frame);

#endif
