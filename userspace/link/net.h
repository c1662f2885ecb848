/* SPDX-License-Identifier: GPL-2.0 */
/* TCP sockets, by "HOST[:PORT]" or "[IPV6][:PORT]". All are non-blocking. */
#ifndef PERFNET_LINK_NET_H
#define PERFNET_LINK_NET_H

#include "util/io.h"

#define PEER_NAME_SIZE	64

/* Cuts @text up in place. @port stays as it is if there is none, as in a bare IPv6 address. */
bool net_split(char *text, const char **host, const char **port);

/* These return -1 on failure. With no host in @address, net_listen() takes every address. */
int net_listen(const char *address, GError **error);
int net_connect(const char *address, u64 deadline, GError **error);
int net_accept(int listener);

/* Gives the peer's address; or with @local, our own address and port. */
void net_name(int fd, bool local, char name[PEER_NAME_SIZE]);

/* Waits for poll()'s @events. It fails with ETIMEDOUT, or with EINTR at the limit on signals. */
bool net_wait(int fd, short events, u64 deadline);

/* Sets @error to an interruption, with the code EINTR, and returns -1. */
int net_interrupted(GError **error);

#endif
