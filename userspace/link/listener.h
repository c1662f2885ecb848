/* SPDX-License-Identifier: GPL-2.0 */
/* Listens for dest= targets, and greets many at once so that none holds the others up. */
#ifndef PERFNET_LINK_LISTENER_H
#define PERFNET_LINK_LISTENER_H

#include "link/greeting.h"

/* A refused target calls again every 2 s, so a warning is repeated only after this time. */
#define QUIET_TIME	(30 * NS_PER_S)

struct origin *listener_open(const char *address, const struct key *key, GError **error);
void listener_close(struct origin *origin);

#endif
