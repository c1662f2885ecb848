/* SPDX-License-Identifier: GPL-2.0 */
/* Connects to a listening target. */
#ifndef PERFNET_LINK_DIAL_H
#define PERFNET_LINK_DIAL_H

#include "link/greeting.h"

struct dial {
	struct origin origin;
	const char *address;
	struct key key;
};

bool dial_init(struct dial *dial, const char *address, const char *keyfile, GError **error);

/* Greets the target that @fd is connected to. Closes @fd on failure. */
bool dial_greet(int fd, const struct key *key, const u8 *resume, struct channel *channel,
		GError **error);

#endif
