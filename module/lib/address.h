/* SPDX-License-Identifier: GPL-2.0 */
/* A TCP address as people type it. Names would need a resolver, which neither target has. */
#ifndef PERFNET_LIB_ADDRESS_H
#define PERFNET_LIB_ADDRESS_H

#include "lib/env.h"

#ifdef __KERNEL__
#include <linux/in.h>
#include <linux/in6.h>
#else
#include <netinet/in.h>
#endif

struct perfnet_address {
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	};
	char name[56];		/* for messages */
};

/* "1.2.3.4[:port]" or "[::1][:port]". Port 0, for any free one, needs @any_port. */
int perfnet_address_parse(const char *text, bool any_port, struct perfnet_address *address);
void perfnet_address_set_name(struct perfnet_address *address);

static inline unsigned int perfnet_address_len(const struct perfnet_address *address)
{
	return address->any.sa_family == AF_INET ? sizeof(address->v4) : sizeof(address->v6);
}

/* Both families keep the port in the same place. */
static inline u16 perfnet_address_port(const struct perfnet_address *address)
{
	return ntohs(address->v4.sin_port);
}

#endif
