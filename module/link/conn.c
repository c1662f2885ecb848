// SPDX-License-Identifier: GPL-2.0
#include <linux/nsproxy.h>
#include <linux/tcp.h>
#include <net/sock.h>

#include "compat/compat.h"
#include "link/conn.h"
#include "link/key.h"

#define SEND_FLAGS	(MSG_DONTWAIT | MSG_NOSIGNAL)

/* Enough for half of a 4 MiB ring, with its frames. */
#define BATCH_VECS	640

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
	kvfree(conn->batch.vecs);
	if (conn->batch.page)
		put_page(conn->batch.page);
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

static int flush(struct perfnet_conn *conn, bool more)
{
	struct perfnet_batch *batch = &conn->batch;
	struct msghdr msg = {};

	iov_iter_bvec(&msg.msg_iter, ITER_SOURCE, batch->vecs, batch->count, batch->len);
	batch->count = 0;
	batch->len = 0;
	return send_all(conn, &msg, true, more);
}

/* @skip lies within the first page. The last one always stays, for the flush that pushes. */
static int queue_pages(struct perfnet_conn *conn, const struct bio_vec *pages, size_t count,
		       size_t skip, size_t len)
{
	struct perfnet_batch *batch = &conn->batch;

	while (len && count) {
		int err = batch->count == BATCH_VECS ? flush(conn, true) : 0;
		size_t room = min_t(size_t, count, BATCH_VECS - batch->count);
		struct bio_vec *to = batch->vecs + batch->count;
		size_t n = 0, end = 0, part;

		if (err)
			return err;
		while (n < room && end < skip + len)
			end += pages[n++].bv_len;
		part = min(end - skip, len);

		memcpy(to, pages, n * sizeof(*to));
		to[0].bv_offset += skip;
		to[0].bv_len -= skip;
		to[n - 1].bv_len -= end - skip - part;
		batch->count += n;
		batch->len += part;

		pages += n;
		count -= n;
		len -= part;
		skip = 0;
	}
	return 0;
}

/* TCP may read a page for as long as it holds it, so a full one is replaced, never reused. */
static int renew_page(struct perfnet_conn *conn)
{
	struct perfnet_batch *batch = &conn->batch;
	int err = flush(conn, true);

	if (batch->page)
		put_page(batch->page);
	batch->page = alloc_page(GFP_KERNEL);
	if (!batch->page)
		return -ENOMEM;
	batch->room = PAGE_SIZE;
	return err;
}

static int queue_bytes(struct perfnet_conn *conn, const void *data, size_t len)
{
	struct perfnet_batch *batch = &conn->batch;

	while (len) {
		int err = batch->room ? 0 : renew_page(conn);
		const struct bio_vec part = {
			.bv_page = batch->page,
			.bv_offset = PAGE_SIZE - batch->room,
			.bv_len = min_t(size_t, len, batch->room),
		};

		if (err)
			return err;
		memcpy(page_address(part.bv_page) + part.bv_offset, data, part.bv_len);
		batch->room -= part.bv_len;
		data += part.bv_len;
		len -= part.bv_len;
		err = queue_pages(conn, &part, 1, 0, part.bv_len);
		if (err)
			return err;
	}
	return 0;
}

static int send_parts(struct perfnet_conn *conn, const struct kvec *parts, int count, bool more)
{
	struct msghdr msg = {};
	size_t len = 0;
	int i, err = 0;

	if (conn->batch.count) {
		for (i = 0; !err && i < count; i++)
			err = queue_bytes(conn, parts[i].iov_base, parts[i].iov_len);
		return err ?: flush(conn, more);
	}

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

	if (!conn->send_mac || type == PERFNET_FILE)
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
	int err;

	if (!conn->batch.vecs)
		conn->batch.vecs = kvmalloc_array(BATCH_VECS, sizeof(struct bio_vec), GFP_KERNEL);
	if (!conn->batch.vecs)
		return -ENOMEM;

	err = queue_bytes(conn, &header, sizeof(header)) ?: queue_bytes(conn, prefix, prefix_len);
	return err || len ? err : flush(conn, false);
}

int perfnet_conn_splice(struct perfnet_conn *conn, const struct bio_vec *pages, size_t count,
			size_t skip, size_t len, bool more)
{
	int err = queue_pages(conn, pages, count, skip, len);

	return err || more ? err : flush(conn, false);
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
