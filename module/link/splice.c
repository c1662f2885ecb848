// SPDX-License-Identifier: GPL-2.0
#include <net/sock.h>

#include "compat/compat.h"
#include "link/socket.h"
#include "link/splice.h"

#define SEND_FLAGS	(MSG_DONTWAIT | MSG_NOSIGNAL)

/* Enough for half of a 4 MiB ring, with its frames. */
#define BATCH_VECS	640

static int perfnet_send_all(struct perfnet_conn *conn, struct msghdr *msg, bool splice, bool more)
{
	struct socket *sock = conn->sock->sock;
	int err = 0;

	while (!err && msg_data_left(msg)) {
		msg->msg_flags = SEND_FLAGS | (more ? MSG_MORE : 0);
		err = perfnet_conn_sent(conn, splice ? perfnet_sock_send_pages(sock, msg) :
						       sock_sendmsg(sock, msg));
	}
	return err;
}

int perfnet_splice_flush(struct perfnet_conn *conn, bool more)
{
	struct perfnet_batch *batch = &conn->sock->batch;
	struct msghdr msg = {};

	iov_iter_bvec(&msg.msg_iter, ITER_SOURCE, batch->vecs, batch->count, batch->len);
	batch->count = 0;
	batch->len = 0;
	return perfnet_send_all(conn, &msg, true, more);
}

/* A full batch is flushed only to make room, so the flush that pushes always has a page. */
int perfnet_splice_pages(struct perfnet_conn *conn, const struct bio_vec *pages, size_t count,
			 size_t skip, size_t len)
{
	struct perfnet_batch *batch = &conn->sock->batch;

	if (!batch->vecs)
		batch->vecs = kvmalloc_array(BATCH_VECS, sizeof(*batch->vecs), GFP_KERNEL);
	if (!batch->vecs)
		return -ENOMEM;

	while (len && count) {
		int err = batch->count == BATCH_VECS ? perfnet_splice_flush(conn, true) : 0;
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
static int perfnet_splice_new_page(struct perfnet_conn *conn)
{
	struct perfnet_batch *batch = &conn->sock->batch;
	int err = perfnet_splice_flush(conn, true);

	if (batch->page)
		put_page(batch->page);
	batch->page = alloc_page(GFP_KERNEL);
	if (!batch->page)
		return -ENOMEM;
	batch->room = PAGE_SIZE;
	return err;
}

int perfnet_splice_bytes(struct perfnet_conn *conn, const void *data, size_t len)
{
	struct perfnet_batch *batch = &conn->sock->batch;

	while (len) {
		int err = batch->room ? 0 : perfnet_splice_new_page(conn);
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
		err = perfnet_splice_pages(conn, &part, 1, 0, part.bv_len);
		if (err)
			return err;
	}
	return 0;
}

int perfnet_os_send(struct perfnet_conn *conn, struct kvec *parts, int count, bool more)
{
	struct msghdr msg = {};
	size_t len = 0;
	int i, err = 0;

	if (conn->sock->batch.count) {
		for (i = 0; !err && i < count; i++)
			err = perfnet_splice_bytes(conn, parts[i].iov_base, parts[i].iov_len);
		return err ?: perfnet_splice_flush(conn, more);
	}

	for (i = 0; i < count; i++)
		len += parts[i].iov_len;
	iov_iter_kvec(&msg.msg_iter, ITER_SOURCE, parts, count, len);
	return perfnet_send_all(conn, &msg, false, more);
}
