/* SPDX-License-Identifier: GPL-2.0 */
/* Frames and their seals over one TCP connection. One thread owns it at a time. */
#ifndef PERFNET_CORE_CONN_H
#define PERFNET_CORE_CONN_H

#include "core/os.h"
#include "lib/framer.h"

struct perfnet_conn {
	struct perfnet_socket *sock;
	struct perfnet_address peer;
	struct perfnet_framer framer;

	/* Both are NULL on a link with no key. */
	struct perfnet_hmac *send_hmac, *receive_hmac;
	u64 send_seq, receive_seq;

	/*
	 * A send calls this when the socket is full. It sleeps, or returns an error.
	 * After any error of a send, the stream may end within a frame.
	 */
	int (*stalled)(void *owner);
	void *owner;

	/* A stopped host's TCP takes heartbeats too, so what is sent while this is set is not news. */
	bool beating;

	u64 bytes_sent;
	u64 news_end;		/* @bytes_sent after the last send of news */
	u64 drained;		/* the most of that which has been seen to arrive */
	u64 last_received_ms, last_sent_ms;

	/* See perfnet_conn_hear_heartbeat(). */
	u64 sent_at_heartbeat;
	bool owes_heartbeat;
};

/* Takes @sock over, even on failure. @sock may be an error. */
struct perfnet_conn *perfnet_conn_new(struct perfnet_socket *sock,
				      const struct perfnet_address *peer);
void perfnet_conn_free(struct perfnet_conn *conn);

/*
 * An emulator that counts instructions slows this side's clock, and the host would take that for
 * silence. So if nothing has been sent between two of the host's heartbeats, one is owed.
 */
static inline void perfnet_conn_hear_heartbeat(struct perfnet_conn *conn)
{
	conn->owes_heartbeat = conn->sent_at_heartbeat == conn->bytes_sent;
	conn->sent_at_heartbeat = conn->bytes_sent;
}

/* Without frames, for the greeting. A read returns 0 when it would block. */
int perfnet_conn_write(struct perfnet_conn *conn, const void *data, size_t len);
int perfnet_conn_read(struct perfnet_conn *conn, void *data, size_t len);

/* With @more, TCP holds a short last segment back for the frame that follows. */
int perfnet_conn_send(struct perfnet_conn *conn, u16 type, const void *payload, size_t len,
		      bool more);

/* Sends an ERROR frame with @err and the request's sentence. */
int perfnet_conn_send_error(struct perfnet_conn *conn, struct perfnet_request *req, int err);

/* Takes what one try to send returned, and waits if need be. 0 means that the send goes on. */
int perfnet_conn_sent(struct perfnet_conn *conn, long result);

/* How many bytes of news the host's TCP has taken since the last call. */
u64 perfnet_conn_take_drained(struct perfnet_conn *conn);

/*
 * Returns 1 for a frame whose seal holds, and 0 if there is none yet. With
 * @acks_only, a request stays queued. The frame is valid until the next call.
 */
int perfnet_conn_receive(struct perfnet_conn *conn, struct perfnet_incoming *frame,
			 bool acks_only);

/*
 * Closing a socket that has unread input resets it, and the host may then lose
 * our last frame. So this drops some input, and fails once the host has closed.
 */
int perfnet_conn_drain(struct perfnet_conn *conn, struct perfnet_waker *waker);

#endif
