// SPDX-License-Identifier: GPL-2.0
#include <poll.h>

#include "link/dial.h"

bool dial_greet(int fd, const struct key *key, const u8 *resume, struct channel *channel,
		GError **error)
{
	struct greeting greeting;
	int ret;

	greeting_start(&greeting, fd, key, resume);
	do {
		if (!net_wait(fd, POLLIN, greeting.deadline) && errno == EINTR)
			ret = net_interrupted(error);
		else
			ret = greeting_step(&greeting, error);
	} while (!ret);

	if (ret < 0)
		close(fd);
	*channel = greeting.channel;
	return ret > 0;
}

static bool dial_next(struct origin *origin, const u8 *resume, u64 deadline,
		      struct channel *channel, GError **error)
{
	struct dial *dial = (struct dial *)origin;
	int fd = net_connect(dial->address, deadline, error);

	return fd >= 0 && dial_greet(fd, &dial->key, resume, channel, error);
}

bool dial_init(struct dial *dial, const char *address, const char *keyfile, GError **error)
{
	dial->origin = (struct origin) { -1, dial_next };
	dial->address = address;
	if (!keyfile)
		return fail(error, ERROR_USAGE,
			    "a listen= target needs its key; give --keyfile or set PERFNET_KEYFILE");
	return key_load(&dial->key, keyfile, error);
}
