/* SPDX-License-Identifier: GPL-2.0 */
/* dest=: calls a receiver until it answers, with growing pauses. */
#ifndef PERFNET_CORE_DIALLER_H
#define PERFNET_CORE_DIALLER_H

#include "core/session.h"

/* Returns a greeted connection, or NULL when the session is over. */
struct perfnet_conn *perfnet_dial(struct perfnet_session *session);

#endif
