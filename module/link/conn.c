// SPDX-License-Identifier: GPL-2.0
#include <linux/nsproxy.h>
#include <linux/tcp.h>
#include <net/sock.h>

#include "compat/compat.h"
#include "link/conn.h"
#include "link/key.h"

#define SEND_FLAGS	(MSG_DONTWAIT | MSG_NOSIGNAL)

static struct net *net;

int perfnet_net_init(void)
{
	net = get_net(current->nsproxy->net_ns);
	return 0;
}

void perfnet_net_exit(void)
{
	put_net(net);
}

struct socket *perfnet_socket_new(const union perfnet_address *address)
{
	struct socket *sock;
	int err;

	err = sock_create_kern(net, address->any.sa_family, SOCK_STREAM, IPPROTO_TCP, &sock);
	if (err)
		return ERR_PTR(err);

	/*
	 * Close by reset: nothing waits for a stalled peer, holds ring pages or
	 * outlives the namespace. Accepted sockets inherit both settings.
	 */
	sock_no_linger(sock->sk);
	tcp_sock_set_nodelay(sock->sk);
	return sock;
}

struct perfnet_conn *perfnet_conn_new(struct socket *sock, const union perfnet_address *peer)
{
	struct perfnet_conn *conn = kzalloc(sizeof(*conn), GFP_KERNEL);

	if (!conn) {
		sock_release(sock);
		return ERR_PTR(-ENOMEM);
	}
	conn->sock = sock;
	conn->peer = *peer;
	conn->heard = jiffies;
	conn->spoke = jiffies;
	return conn;
}

void perfnet_conn_free(struct perfnet_conn *conn)
{
	if (IS_ERR_OR_NULL(conn))
		return;

	perfnet_watch_stop(&conn->watch);
	sock_release(conn->sock);
	perfnet_mac_free(conn->send_mac);
	perfnet_mac_free(conn->receive_mac);
	perfnet_buffer_free(&conn->framer.bytes);
	kfree(conn);
}

void perfnet_conn_watch(struct perfnet_conn *conn, struct perfnet_waker *waker)
{
	perfnet_watch_stop(&conn->watch);
	if (waker)
		perfnet_watch_start(&conn->watch, sk_sleep(conn->sock->sk), waker,
				    PERFNET_NEWS_SOCKET);
}

static int send_all(struct perfnet_conn *conn, struct msghdr *msg, bool splice, bool more)
{
	while (msg_data_left(msg)) {
		int ret;

		msg->msg_flags = SEND_FLAGS | (more ? MSG_MORE : 0);
		ret = splice ? perfnet_splice_pages(conn->sock, msg) :
			       sock_sendmsg(conn->sock, msg);
		if (ret > 0) {
			conn->bytes_sent += ret;
			continue;
		}
		if (ret == -EAGAIN && conn->stalled)
			ret = conn->stalled(conn);
		else if (!ret)
			ret = -EPIPE;
		if (ret)
			return ret;
	}
	conn->spoke = jiffies;
	return 0;
}

static int send_parts(struct perfnet_conn *conn, const struct kvec *parts, int count, bool more)
{
	struct msghdr msg = {};
	size_t len = 0;
	int i;

	for (i = 0; i < count; i++)
		len += parts[i].iov_len;
	iov_iter_kvec(&msg.msg_iter, ITER_SOURCE, parts, count, len);
	return send_all(conn, &msg, false, more);
}

int perfnet_conn_write(struct perfnet_conn *conn, const void *data, size_t len)
{
	const struct kvec part = { (void *)data, len };

	return send_parts(conn, &part, 1, false);
}

int perfnet_conn_send(struct perfnet_conn *conn, u16 type, const void *payload, size_t len,
		      bool more)
{
	struct perfnet_frame header = { .len = cpu_to_le32(len), .type = cpu_to_le16(type) };
	struct perfnet_seal seal;
	const struct kvec parts[] = {
		{ &header, sizeof(header) },
		{ (void *)payload, len },
		{ &seal.seq, sizeof(seal.seq) },
		{ seal.mac, sizeof(seal.mac) },
	};

	if (!conn->send_mac)
		return send_parts(conn, parts, 2, more);

	seal.seq = cpu_to_le64(conn->send_seq++);
	return perfnet_mac(conn->send_mac, parts, 3, seal.mac) ?: send_parts(conn, parts, 4, more);
}

int perfnet_conn_send_bulk(struct perfnet_conn *conn, u16 type, const void *prefix,
			   size_t prefix_len, size_t len)
{
	struct perfnet_frame header = {
		.len = cpu_to_le32(prefix_len + len),
		.type = cpu_to_le16(type),
	};
	const struct kvec parts[] = {
		{ &header, sizeof(header) },
		{ (void *)prefix, prefix_len },
	};

	return send_parts(conn, parts, ARRAY_SIZE(parts), len);
}

int perfnet_conn_splice(struct perfnet_conn *conn, const struct bio_vec *pages, size_t count,
			size_t skip, size_t len, bool more)
{
	struct msghdr msg = {};

	iov_iter_bvec(&msg.msg_iter, ITER_SOURCE, pages, count, skip + len);
	iov_iter_advance(&msg.msg_iter, skip);
	return send_all(conn, &msg, true, more);
}

int perfnet_conn_read(struct perfnet_conn *conn, void *data, size_t len)
{
	struct kvec part = { data, len };
	struct msghdr msg = {};
	int got = kernel_recvmsg(conn->sock, &msg, &part, 1, len, MSG_DONTWAIT);

	if (got > 0)
		conn->heard = jiffies;
	if (got == -EAGAIN)
		return 0;
	return got ?: -ECONNRESET;
}

static int fill(struct perfnet_conn *conn)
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

static int check_seal(struct perfnet_conn *conn, const struct perfnet_incoming *frame)
{
	const struct kvec part = { (void *)frame->bytes, frame->len + sizeof(__le64) };
	u8 digest[PERFNET_MAC_SIZE];
	struct perfnet_seal seal;
	int err;

	err = perfnet_mac(conn->receive_mac, &part, 1, digest);
	if (err)
		return err;

	memcpy(&seal, frame->bytes + frame->len, sizeof(seal));
	if (!perfnet_mac_equal(digest, seal.mac) || le64_to_cpu(seal.seq) != conn->receive_seq++)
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
		ret = fill(conn);
		if (ret <= 0)
			return ret;
	}

	ret = conn->receive_mac ? check_seal(conn, frame) : 0;
	if (ret)
		return ret;
	perfnet_framer_skip(&conn->framer, frame);
	return 1;
}
