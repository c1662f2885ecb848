/* SPDX-License-Identifier: GPL-2.0 */
/* One TCP connection: frames and their seals. The socket never blocks. */
#ifndef PERFNET_MINI_LINK_CONN_H
#define PERFNET_MINI_LINK_CONN_H

#include <nettle/hmac.h>
#include <sys/uio.h>

#include "mini/link/address.h"
#include "lib/framer.h"

#define CONN_BULK_PARTS	3
#define CONN_PARTING_MS	2000

struct conn {
	int fd;
	int error;		/* the first; nothing is sent after it */
	struct address peer;
	struct perfnet_framer framer;	/* ->sealed if the link has a key */
	bool clogged;		/* the framer takes no more until a request is served */

	struct hmac_sha256_ctx send_mac, receive_mac;
	u64 send_seq, receive_seq;
	u64 heard, spoke;	/* when */
	u64 bytes_sent;

	/* Waits for room in the socket. Without it, a full socket is an error. */
	int (*stalled)(void *owner);
	void *owner;
};

/* Returns a descriptor. */
int socket_new(const struct address *address);

/* Takes over @fd, also when it returns NULL. */
struct conn *conn_new(int fd, const struct address *peer);
void conn_free(struct conn *conn);

/* For the greeting. A read returns 0 if nothing has come. */
int conn_write(struct conn *conn, const void *data, size_t len);
int conn_read(struct conn *conn, void *data, size_t len);

/* @more says that another frame follows at once. */
int conn_send(struct conn *conn, u16 type, const void *payload, size_t len, bool more);
int conn_send_bulk(struct conn *conn, u16 type, const struct iovec parts[CONN_BULK_PARTS],
		   bool more);
int conn_send_error(struct conn *conn, struct perfnet_request *req, int err);

/* 1 with a frame, 0 if there is none yet, or -EBADMSG for a broken seal. */
int conn_receive(struct conn *conn, struct perfnet_incoming *frame, bool acks_only);

/*
 * Closing a socket that has or gets input resets it, which can take our last
 * frame from the host. So send the end of the stream, then drop input until
 * conn_parted(), or until the time that conn_part() returns.
 */
u64 conn_part(struct conn *conn);
bool conn_parted(struct conn *conn);

#endif
