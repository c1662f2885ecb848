// SPDX-License-Identifier: GPL-2.0
#include <sys/ioctl.h>

#include "link/burst.h"

/* Fewer bytes are a lone event or a reply, which must not wait. */
#define LEAST_BYTES	(16 << 10)

#define NAP_US		500
#define LONGEST_WAIT	(4 * NS_PER_MS)

/* The wait delays our ack, so it takes this share of the silence before it at the most. */
#define SHARE		8

static int queued(int fd)
{
	int bytes;

	return ioctl(fd, FIONREAD, &bytes) ? 0 : bytes;
}

void burst_await(int fd, u64 quiet_since, u64 ring_size)
{
	u64 start = now_ns();
	u64 deadline = start + MIN((start - quiet_since) / SHARE, LONGEST_WAIT);
	int before = LEAST_BYTES - 1, bytes;

	while (now_ns() + NAP_US * 1000ULL <= deadline && (bytes = queued(fd)) > before) {
		/* That is a whole pass, and the ring needs the room. */
		if ((u64)bytes >= ring_size / 32 * 15)
			break;
		before = bytes;
		g_usleep(NAP_US);
	}
}
