// SPDX-License-Identifier: GPL-2.0
#include <netinet/tcp.h>
#include <nettle/memops.h>

#include "mini/link/conn.h"

int socket_new(const struct address *address)
{
	int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	/* Accepted sockets inherit it. */
	if (fd >= 0)
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return or_errno(fd);
}

struct conn *conn_new(int fd, const struct address *peer)
{
	struct conn *conn = malloc(sizeof(*conn));

	if (!conn) {
		close(fd);
		return NULL;
	}
	*conn = (struct conn) { .fd = fd, .peer = *peer, .heard = now_ms(), .spoke = now_ms() };
	return conn;
}

void conn_free(struct conn *conn)
{
	if (!conn)
		return;

	close(conn->fd);
	perfnet_buffer_free(&conn->framer.bytes);
	explicit_bzero(conn, sizeof(*conn));
	free(conn);
}

static void consume(struct msghdr *msg, size_t len)
{
	while (msg->msg_iovlen && len >= msg->msg_iov->iov_len) {
		len -= msg->msg_iov++->iov_len;
		msg->msg_iovlen--;
	}
	if (len) {
		msg->msg_iov->iov_base = (u8 *)msg->msg_iov->iov_base + len;
		msg->msg_iov->iov_len -= len;
	}
}

/* Uses up @parts. */
static int send_parts(struct conn *conn, struct iovec *parts, size_t count, bool more)
{
	struct msghdr msg = { .msg_iov = parts, .msg_iovlen = count };

	while (!conn->error) {
		long sent = or_errno(sendmsg(conn->fd, &msg, MSG_NOSIGNAL | (more ? MSG_MORE : 0)));

		if (sent < 0 && sent != -EAGAIN) {
			conn->error = sent;
			break;
		}
		conn->bytes_sent += MAX(sent, 0);
		consume(&msg, MAX(sent, 0));
		if (!msg.msg_iovlen)
			break;
		conn->error = conn->stalled ? conn->stalled(conn->owner) : -EAGAIN;
	}
	conn->spoke = now_ms();
	return conn->error;
}

int conn_write(struct conn *conn, const void *data, size_t len)
{
	return send_parts(conn, &(struct iovec){ (void *)data, len }, 1, false);
}

int conn_send(struct conn *conn, u16 type, const void *payload, size_t len, bool more)
{
	struct perfnet_frame header = { .len = htole32(len), .type = htole16(type) };
	struct perfnet_seal seal = { .seq = htole64(conn->send_seq++) };
	struct iovec parts[] = {
		{ &header, sizeof(header) },
		{ (void *)payload, len },
		{ &seal, conn->framer.sealed ? sizeof(seal) : 0 },
	};

	if (conn->framer.sealed) {
		hmac_sha256_update(&conn->send_mac, sizeof(header), (u8 *)&header);
		if (len)
			hmac_sha256_update(&conn->send_mac, len, payload);
		hmac_sha256_update(&conn->send_mac, sizeof(seal.seq), (u8 *)&seal.seq);
		hmac_sha256_digest(&conn->send_mac, sizeof(seal.mac), seal.mac);
	}
	return send_parts(conn, parts, 3, more);
}

int conn_send_bulk(struct conn *conn, u16 type, const struct iovec parts[CONN_BULK_PARTS],
		   bool more)
{
	struct perfnet_frame header = { .type = htole16(type) };
	struct iovec all[1 + CONN_BULK_PARTS] = { { &header, sizeof(header) } };
	u32 len = 0;

	for (int i = 0; i < CONN_BULK_PARTS; i++) {
		all[i + 1] = parts[i];
		len += parts[i].iov_len;
	}
	header.len = htole32(len);
	return send_parts(conn, all, 1 + CONN_BULK_PARTS, more);
}

int conn_send_error(struct conn *conn, struct perfnet_request *req, int err)
{
	perfnet_request_set_error(req, err);
	return req->out.error ?: conn_send(conn, PERFNET_ERROR, req->out.data, req->out.len, false);
}

int conn_read(struct conn *conn, void *data, size_t len)
{
	long got = or_errno(recv(conn->fd, data, len, 0));

	if (got > 0)
		conn->heard = now_ms();
	return got == -EAGAIN ? 0 : got ?: -ECONNRESET;
}

static bool seal_holds(struct conn *conn, const struct perfnet_incoming *frame)
{
	struct perfnet_seal wanted = { .seq = htole64(conn->receive_seq++) };

	hmac_sha256_update(&conn->receive_mac, frame->len + sizeof(wanted.seq), frame->bytes);
	hmac_sha256_digest(&conn->receive_mac, sizeof(wanted.mac), wanted.mac);
	return memeql_sec(&wanted, frame->bytes + frame->len, sizeof(wanted));
}

int conn_receive(struct conn *conn, struct perfnet_incoming *frame, bool acks_only)
{
	struct perfnet_framer *framer = &conn->framer;
	int ret;

	conn->clogged = false;
	while (!(ret = perfnet_framer_peek(framer, frame)) ||
	       (ret > 0 && acks_only && frame->type != PERFNET_ACK)) {
		size_t len;
		void *room = perfnet_framer_room(framer, &len);

		conn->clogged = !room;
		ret = room ? conn_read(conn, room, len) : framer->bytes.error;
		if (ret <= 0)
			return ret;
		framer->bytes.len += ret;
	}
	if (ret < 0)
		return ret;
	if (framer->sealed && !seal_holds(conn, frame))
		return -EBADMSG;

	perfnet_framer_skip(framer, frame);
	return 1;
}

u64 conn_part(struct conn *conn)
{
	shutdown(conn->fd, SHUT_WR);
	return conn->spoke + CONN_PARTING_MS;
}

bool conn_parted(struct conn *conn)
{
	u8 unused[4096];

	return conn_read(conn, unused, sizeof(unused)) < 0;
}
