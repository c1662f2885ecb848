// SPDX-License-Identifier: GPL-2.0
/* For LD_PRELOAD: a getaddrinfo() that asks nobody, and like the real one waits through signals. */
#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

int getaddrinfo(const char *host, const char *port, const struct addrinfo *hints,
		struct addrinfo **list)
{
	puts("resolving");
	fflush(stdout);
	for (;;)
		pause();
}
