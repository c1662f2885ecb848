// SPDX-License-Identifier: GPL-2.0
#include <linux/ctype.h>
#include <linux/inet.h>

#include "link/address.h"
#include "lib/env.h"

static int parse_port(const char *text, __be16 *port)
{
	u16 number = PERFNET_PORT;

	if (*text && (*text != ':' || !isdigit(text[1]) || kstrtou16(text + 1, 10, &number)))
		return -EINVAL;
	*port = htons(number);
	return number ? 0 : -EINVAL;
}

int perfnet_address_parse(const char *text, union perfnet_address *address)
{
	/* The kernel's parsers stop at a stray character, and call that success. */
	const char *end, *parsed;

	memset(address, 0, sizeof(*address));
	if (*text != '[') {
		address->v4.sin_family = AF_INET;
		end = strchrnul(text, ':');
		if (!in4_pton(text, end - text, (u8 *)&address->v4.sin_addr, -1, &parsed) ||
		    parsed != end)
			return -EINVAL;
		return parse_port(end, &address->v4.sin_port);
	}

	address->v6.sin6_family = AF_INET6;
	end = strchr(++text, ']');
	if (!end || !in6_pton(text, end - text, address->v6.sin6_addr.s6_addr, -1, &parsed) ||
	    parsed != end)
		return -EINVAL;
	return parse_port(end + 1, &address->v6.sin6_port);
}
