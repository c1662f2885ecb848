// SPDX-License-Identifier: GPL-2.0
#include <poll.h>

#include "link/dial.h"

static bool next(struct origin *origin, const u8 *resume, u64 deadline, struct channel *channel,
		 GError **error)
{
	struct dial *dial = (struct dial *)origin;
	struct pollfd poller = { .fd = net_connect(dial->address, deadline, error),
				 .events = POLLIN };
	int signals = signals_count();
	struct greeting greeting;
	int ret;

	if (poller.fd < 0)
		return false;

	greeting_start(&greeting, poller.fd, &dial->key, resume);
	do {
		if (signals_count() != signals)
			greeting.deadline = 0;
		poll(&poller, 1, ms_until(greeting.deadline));
		ret = greeting_step(&greeting, error);
	} while (!ret);

	if (ret < 0)
		close(poller.fd);
	*channel = greeting.channel;
	return ret > 0;
}

bool dial_init(struct dial *dial, const char *address, const char *keyfile, GError **error)
{
	dial->origin = (struct origin) { -1, next };
	dial->address = address;
	if (!keyfile)
		return fail(error, ERROR_USAGE,
			    "a listen= target needs its key; give --keyfile or set PERFNET_KEYFILE");
	return key_load(&dial->key, keyfile, error);
}
