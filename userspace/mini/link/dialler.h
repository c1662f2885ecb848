/* SPDX-License-Identifier: GPL-2.0 */
/* dest=: calls a receiver, again and again. */
#ifndef PERFNET_MINI_LINK_DIALLER_H
#define PERFNET_MINI_LINK_DIALLER_H

#include "mini/link/session.h"

/* For the main thread. As with insmod, a rejection is fatal only at the start. */
int dial_start(void);
u64 dial_supervise(void);	/* says when to call again */
bool dial_was_rejected(void);

/* For the session's thread. NULL when the session is over. */
struct conn *dial(struct session *session);
void dial_running(struct session *session);
void dial_rejected(struct session *session);

#endif
