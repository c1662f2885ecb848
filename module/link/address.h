/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFNET_LINK_ADDRESS_H
#define PERFNET_LINK_ADDRESS_H

#include <linux/in.h>
#include <linux/in6.h>

/* Prints with %pISpc. */
union perfnet_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* "1.2.3.4[:port]" or "[::1][:port]". */
int perfnet_address_parse(const char *text, union perfnet_address *address);

#endif
