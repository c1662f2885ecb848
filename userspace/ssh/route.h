/* SPDX-License-Identifier: GPL-2.0 */
/* How the link of an ssh start reaches the target: directly, or through a forwarded port. */
#ifndef PERFNET_SSH_ROUTE_H
#define PERFNET_SSH_ROUTE_H

#include "link/greeting.h"
#include "ssh/job.h"

struct route {
	struct origin origin;
	struct key key;
	struct job *job;	/* tells whether the ssh session has ended */
	const char *name;	/* the target's, as the user gave it */
	char *address;		/* where the target says that ssh reached it, or NULL */
	u16 port;
	char *folder, *socket;	/* our end of a tunnel, or NULL */
};

void route_init(struct route *route, const char *name, struct job *job);
void route_clear(struct route *route);

/* Returns the value for ssh's -L. */
char *route_use_tunnel(struct route *route, GError **error);

/* Returns "ADDR KEY\n", which tells the target where to listen. Call it once ->address is known. */
char *route_grant(const struct route *route);

#endif
