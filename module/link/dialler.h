/* SPDX-License-Identifier: GPL-2.0 */
/* dest=: calling a receiver, and what insmod waits for. */
#ifndef PERFNET_LINK_DIALLER_H
#define PERFNET_LINK_DIALLER_H

#include "link/session.h"

/* A greeted connection, or NULL when the session is over. */
struct perfnet_conn *perfnet_dial(struct perfnet_session *session);

/* Starts to call @dest, and waits for events to run. Fails if they are rejected. */
int perfnet_dial_and_wait(const union perfnet_address *dest);

/* From the dialling session: the host is at work, or has come to a verdict. */
void perfnet_dial_progress(void);
void perfnet_dial_running(struct perfnet_session *session);
void perfnet_dial_rejected(struct perfnet_session *session);

#endif
