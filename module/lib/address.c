// SPDX-License-Identifier: GPL-2.0
#include "lib/address.h"

#ifdef __KERNEL__
#include <linux/inet.h>

static bool perfnet_parse_ip(int family, const char *text, void *ip)
{
	/* The kernel's parsers stop at a stray character, and call that success. */
	const char *end;

	return (family == AF_INET ? in4_pton : in6_pton)(text, -1, ip, -1, &end) && !*end;
}

void perfnet_address_set_name(struct perfnet_address *address)
{
	snprintf(address->name, sizeof(address->name), "%pISpc", &address->any);
}
#else
#include <arpa/inet.h>

static bool perfnet_parse_ip(int family, const char *text, void *ip)
{
	return inet_pton(family, text, ip) == 1;
}

void perfnet_address_set_name(struct perfnet_address *address)
{
	bool v6 = address->any.sa_family == AF_INET6;
	char ip[INET6_ADDRSTRLEN] = "";

	inet_ntop(address->any.sa_family,
		  v6 ? (void *)&address->v6.sin6_addr : &address->v4.sin_addr, ip, sizeof(ip));
	snprintf(address->name, sizeof(address->name), v6 ? "[%s]:%u" : "%s:%u", ip,
		 perfnet_address_port(address));
}
#endif

/* @text is "" or ":DIGITS". Returns -1 for anything else. */
static int perfnet_parse_port(const char *text)
{
	int port = 0;

	if (!*text)
		return PERFNET_PORT;
	if (*text++ != ':' || !*text)
		return -1;
	while (*text >= '0' && *text <= '9' && port <= 0xffff)
		port = 10 * port + *text++ - '0';
	return *text || port > 0xffff ? -1 : port;
}

int perfnet_address_parse(const char *text, bool any_port, struct perfnet_address *address)
{
	bool v6 = *text == '[';
	size_t len = strcspn(text + v6, v6 ? "]" : ":");
	const char *rest = text + v6 + len;
	char ip[46];
	int port;

	if (len >= sizeof(ip) || (v6 && *rest++ != ']'))
		return -EINVAL;
	memcpy(ip, text + v6, len);
	ip[len] = '\0';

	memset(address, 0, sizeof(*address));
	address->any.sa_family = v6 ? AF_INET6 : AF_INET;
	port = perfnet_parse_port(rest);
	if (port < 0 || (!port && !any_port) ||
	    !perfnet_parse_ip(address->any.sa_family, ip,
			      v6 ? (void *)&address->v6.sin6_addr : &address->v4.sin_addr))
		return -EINVAL;

	address->v4.sin_port = htons(port);
	perfnet_address_set_name(address);
	return 0;
}
