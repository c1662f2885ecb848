// SPDX-License-Identifier: GPL-2.0
#include "core/conn.h"

struct perfnet_conn *perfnet_conn_new(struct perfnet_socket *sock,
				      const struct perfnet_address *peer)
{
	struct perfnet_conn *conn;

	if (IS_ERR(sock))
		return ERR_PTR(PTR_ERR(sock));

	conn = perfnet_zalloc(sizeof(*conn));
	if (!conn) {
		perfnet_os_socket_free(sock);
		return ERR_PTR(-ENOMEM);
	}
	conn->sock = sock;
	conn->peer = *peer;
	conn->last_received_ms = perfnet_os_now_ms();
	conn->last_sent_ms = conn->last_received_ms;
	return conn;
}

void perfnet_conn_free(struct perfnet_conn *conn)
{
	if (!conn || IS_ERR(conn))
		return;

	perfnet_os_socket_free(conn->sock);
	if (conn->send_hmac)
		perfnet_os_hmac_free(conn->send_hmac);
	if (conn->receive_hmac)
		perfnet_os_hmac_free(conn->receive_hmac);
	perfnet_buffer_free(&conn->framer.bytes);
	perfnet_free(conn);
}

int perfnet_conn_sent(struct perfnet_conn *conn, long result)
{
	if (result == -EAGAIN && conn->stalled) {
		/* What fills a socket is more than a heartbeat. */
		conn->beating = false;
		conn->news_end = conn->bytes_sent;
		return conn->stalled(conn->owner);
	}
	if (result <= 0)
		return result ?: -EPIPE;

	conn->bytes_sent += result;
	if (!conn->beating)
		conn->news_end = conn->bytes_sent;
	conn->last_sent_ms = perfnet_os_now_ms();
	return 0;
}

u64 perfnet_conn_take_drained(struct perfnet_conn *conn)
{
	u64 before = conn->drained, queued, arrived;

	if (before == conn->news_end)
		return 0;

	queued = perfnet_os_socket_queued(conn->sock);
	arrived = conn->bytes_sent - min(queued, conn->bytes_sent);
	if (arrived > before)
		conn->drained = min(arrived, conn->news_end);
	return conn->drained - before;
}

int perfnet_conn_write(struct perfnet_conn *conn, const void *data, size_t len)
{
	struct kvec part = { (void *)data, len };

	return perfnet_os_send(conn, &part, 1, false);
}

int perfnet_conn_send(struct perfnet_conn *conn, u16 type, const void *payload, size_t len,
		      bool more)
{
	struct perfnet_frame header = { .len = cpu_to_le32(len), .type = cpu_to_le16(type) };
	struct perfnet_seal seal;
	struct kvec parts[] = {
		{ &header, sizeof(header) },
		{ (void *)payload, len },
		{ &seal.seq, sizeof(seal.seq) },
		{ seal.mac, sizeof(seal.mac) },
	};

	if (!conn->send_hmac || type == PERFNET_FILE)
		return perfnet_os_send(conn, parts, 2, more);

	seal.seq = cpu_to_le64(conn->send_seq++);
	return perfnet_os_hmac(conn->send_hmac, parts, 3, seal.mac) ?:
	       perfnet_os_send(conn, parts, 4, more);
}

int perfnet_conn_send_error(struct perfnet_conn *conn, struct perfnet_request *req, int err)
{
	struct perfnet_buffer *out = &req->out;

	perfnet_buffer_free(out);
	perfnet_put_le64(out, -err);
	perfnet_put_text(out, req->why);
	return out->error ?: perfnet_conn_send(conn, PERFNET_ERROR, out->data, out->len, false);
}

int perfnet_conn_read(struct perfnet_conn *conn, void *data, size_t len)
{
	int got = perfnet_os_socket_read(conn->sock, data, len);

	if (got > 0)
		conn->last_received_ms = perfnet_os_now_ms();
	if (got == -EAGAIN)
		return 0;
	return got ?: -ECONNRESET;
}

static int perfnet_conn_fill(struct perfnet_conn *conn)
{
	size_t len;
	void *room = perfnet_framer_room(&conn->framer, &len);
	int got;

	if (!room)
		return conn->framer.bytes.error;

	got = perfnet_conn_read(conn, room, len);
	if (got > 0)
		conn->framer.bytes.len += got;
	return got;
}

static int perfnet_conn_check_seal(struct perfnet_conn *conn, const struct perfnet_incoming *frame)
{
	const struct kvec part = { (void *)frame->bytes, frame->len + sizeof(__le64) };
	u8 digest[PERFNET_MAC_SIZE];
	struct perfnet_seal seal;
	int err;

	err = perfnet_os_hmac(conn->receive_hmac, &part, 1, digest);
	if (err)
		return err;

	memcpy(&seal, frame->bytes + frame->len, sizeof(seal));
	if (!perfnet_os_hmac_equal(digest, seal.mac) ||
	    le64_to_cpu(seal.seq) != conn->receive_seq++)
		return -EBADMSG;
	return 0;
}

int perfnet_conn_receive(struct perfnet_conn *conn, struct perfnet_incoming *frame,
			 bool acks_only)
{
	int ret;

	for (;;) {
		ret = perfnet_framer_peek(&conn->framer, frame);
		if (ret < 0)
			return ret;
		if (ret && (!acks_only || frame->type == PERFNET_ACK))
			break;
		ret = perfnet_conn_fill(conn);
		if (ret <= 0)
			return ret;
	}

	ret = conn->receive_hmac ? perfnet_conn_check_seal(conn, frame) : 0;
	if (ret)
		return ret;
	perfnet_framer_skip(&conn->framer, frame);
	return 1;
}

int perfnet_conn_drain(struct perfnet_conn *conn, struct perfnet_waker *waker)
{
	u8 unwanted[256];
	int got = perfnet_conn_read(conn, unwanted, sizeof(unwanted));

	if (got > 0)
		perfnet_os_wake(waker, PERFNET_WAKEUP_SOCKET);
	return min(got, 0);
}
