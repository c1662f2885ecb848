// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <ctype.h>

#include "mini/link/address.h"

bool address_parse(const char *text, struct address *address)
{
	bool v6 = *text == '[';
	size_t len = strcspn(text + v6, v6 ? "]" : ":");
	const char *rest = text + v6 + len;
	unsigned long port = PERFNET_PORT;
	char host[INET6_ADDRSTRLEN];
	char *end;

	if (len >= sizeof(host) || (v6 && *rest++ != ']'))
		return false;
	if (*rest) {
		if (*rest != ':' || !isdigit((u8)rest[1]))
			return false;
		port = strtoul(rest + 1, &end, 10);
		if (*end || port > UINT16_MAX)
			return false;
	}

	snprintf(host, sizeof(host), "%.*s", (int)len, text + v6);
	memset(address, 0, sizeof(*address));
	address->any.sa_family = v6 ? AF_INET6 : AF_INET;
	*(v6 ? &address->v6.sin6_port : &address->v4.sin_port) = htons(port);
	if (inet_pton(address->any.sa_family, host,
		      v6 ? (void *)&address->v6.sin6_addr : &address->v4.sin_addr) != 1)
		return false;
	address_set_name(address);
	return true;
}

void address_set_name(struct address *address)
{
	bool v6 = address->any.sa_family == AF_INET6;
	char host[INET6_ADDRSTRLEN] = "";

	inet_ntop(address->any.sa_family,
		  v6 ? (void *)&address->v6.sin6_addr : &address->v4.sin_addr, host, sizeof(host));
	snprintf(address->name, sizeof(address->name), v6 ? "[%s]:%u" : "%s:%u", host,
		 address_port(address));
}
