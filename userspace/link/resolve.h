/* SPDX-License-Identifier: GPL-2.0 */
/* Name look-ups that a signal can end. */
#ifndef PERFNET_LINK_RESOLVE_H
#define PERFNET_LINK_RESOLVE_H

#include <netdb.h>

/* As getaddrinfo(), but it returns EAI_INTR once signals are at their limit. */
int resolve(const char *host, const char *port, const struct addrinfo *hints,
	    struct addrinfo **list);

#endif
