/* SPDX-License-Identifier: GPL-2.0 */
/* What insmod, rmmod and a write to a parameter wait for: a session's start, and its end. */
#ifndef PERFNET_LINK_WAIT_H
#define PERFNET_LINK_WAIT_H

#include "core/session_list.h"

/* Starts to call @dest, and waits for events to run. Fails if the host rejects them. */
int perfnet_dial_and_wait(const struct perfnet_address *dest);

/* As perfnet_sessions_end(), and then waits, within the limits, until they are gone. */
void perfnet_sessions_end_and_wait(const struct perfnet_onetime *onetime, bool only_dialling);

/* Ends all sessions, and waits until none of their work runs. One-time keys must be gone. */
void perfnet_sessions_exit(void);

#endif
