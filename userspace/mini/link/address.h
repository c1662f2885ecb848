/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFNET_MINI_LINK_ADDRESS_H
#define PERFNET_MINI_LINK_ADDRESS_H

#include <netinet/in.h>

#include "mini/base.h"

struct address {
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	};
	char name[INET6_ADDRSTRLEN + 8];
};

/* 1.2.3.4[:port] or [::1][:port]. Names would need a resolver, which does not link statically. */
bool address_parse(const char *text, struct address *address);
void address_set_name(struct address *address);

static inline socklen_t address_len(const struct address *address)
{
	return address->any.sa_family == AF_INET ? sizeof(address->v4) : sizeof(address->v6);
}

static inline u16 address_port(const struct address *address)
{
	return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port :
							 address->v6.sin6_port);
}

#endif
