// SPDX-License-Identifier: GPL-2.0
/* For LD_PRELOAD: a getaddrinfo() that asks nobody, and like the real one waits through signals. */
#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

int getaddrinfo(const char *host __attribute((unused)), const char *port __attribute((unused)),
		const struct addrinfo *hints __attribute((unused)),
		struct addrinfo **list __attribute((unused)))
{
	puts("resolving");
	fflush(stdout);
	for (;;)
		pause();
}
