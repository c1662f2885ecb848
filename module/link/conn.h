/* SPDX-License-Identifier: GPL-2.0 */
/* Frames over one TCP connection. One thread owns it at a time. */
#ifndef PERFNET_LINK_CONN_H
#define PERFNET_LINK_CONN_H

#include <linux/bvec.h>
#include <linux/net.h>

#include "link/address.h"
#include "lib/framer.h"
#include "waker.h"

/*
 * A pass over the rings goes to TCP in one call, frames and all. TCP transmits
 * at the end of each call, and a short packet costs as much as one of 64 KiB.
 */
struct perfnet_batch {
	struct bio_vec *vecs;
	u32 count;
	size_t len;
	struct page *page;	/* for the bytes between the spliced pages */
	u32 room;		/* at its end */
};

struct perfnet_conn {
	struct socket *sock;
	union perfnet_address peer;
	struct perfnet_watch watch;
	struct perfnet_framer framer;
	struct perfnet_batch batch;

	/* Both NULL on a link with no key. */
	struct crypto_shash *send_mac, *receive_mac;
	u64 send_seq, receive_seq;

	/*
	 * The socket never blocks. When it is full a send calls this, which
	 * sleeps or returns an error. After any error the framing is broken.
	 */
	int (*stalled)(struct perfnet_conn *conn);
	void *owner;

	u64 bytes_sent;
	unsigned long heard, spoke;	/* jiffies */
};

/* Sockets are made in the network namespace of the loader. */
int perfnet_net_init(void);
void perfnet_net_exit(void);
struct socket *perfnet_socket_new(const union perfnet_address *address);

static inline int perfnet_address_len(const union perfnet_address *address)
{
	return address->any.sa_family == AF_INET ? sizeof(address->v4) : sizeof(address->v6);
}

/* Takes @sock over, even on failure. */
struct perfnet_conn *perfnet_conn_new(struct socket *sock, const union perfnet_address *peer);
void perfnet_conn_free(struct perfnet_conn *conn);

/* Sends the socket's wake-ups to @waker, or nowhere. */
void perfnet_conn_watch(struct perfnet_conn *conn, struct perfnet_waker *waker);

/* Unframed, for the greeting. A read returns 0 when it would block. */
int perfnet_conn_write(struct perfnet_conn *conn, const void *data, size_t len);
int perfnet_conn_read(struct perfnet_conn *conn, void *data, size_t len);

/* With @more, TCP holds a short last segment back for what follows. */
int perfnet_conn_send(struct perfnet_conn *conn, u16 type, const void *payload, size_t len,
		      bool more);

/* A bulk frame: @prefix, then the caller splices @len bytes. */
int perfnet_conn_send_bulk(struct perfnet_conn *conn, u16 type, const void *prefix,
			   size_t prefix_len, size_t len);

/*
 * TCP keeps reading the pages after this returns. With @more it may not even
 * have them yet, so the caller holds them until it has sent a further frame.
 * @skip lies within the first.
 */
int perfnet_conn_splice(struct perfnet_conn *conn, const struct bio_vec *pages, size_t count,
			size_t skip, size_t len, bool more);

/*
 * 1 for a frame whose seal holds, 0 if there is none yet. With @acks_only,
 * a request stays queued. The frame is valid until the next call.
 */
int perfnet_conn_receive(struct perfnet_conn *conn, struct perfnet_incoming *frame,
			 bool acks_only);

#endif
