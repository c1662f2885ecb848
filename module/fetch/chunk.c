// SPDX-License-Identifier: GPL-2.0
/* A piece of a file, as references to its pages in the page cache. */
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/net.h>
#include <linux/pipe_fs_i.h>
#include <linux/splice.h>

#include "link/splice.h"

#define MOST_PARTS	(PERFNET_MAX_READ / PAGE_SIZE + 1)

struct perfnet_chunk {
	size_t len;
	unsigned int count;
	struct bio_vec parts[MOST_PARTS];	/* each within one page */
};

static void perfnet_chunk_free(struct perfnet_chunk *chunk)
{
	while (chunk->count)
		put_page(chunk->parts[--chunk->count].bv_page);
	kfree(chunk);
}

/* Takes over the reference. */
static int perfnet_chunk_add_page(struct perfnet_chunk *chunk, struct page *page, size_t offset,
				  size_t len)
{
	chunk->parts[chunk->count++] = (struct bio_vec) {
		.bv_page = page,
		.bv_offset = offset,
		.bv_len = len,
	};
	chunk->len += len;
	return len;
}

static int perfnet_chunk_add_copy(struct perfnet_chunk *chunk, const void *bytes, size_t len)
{
	struct page *page = alloc_page(GFP_KERNEL);

	if (!page)
		return -ENOMEM;
	memcpy(page_address(page), bytes, len);
	return perfnet_chunk_add_page(chunk, page, 0, len);
}

static int perfnet_chunk_take_buffer(struct pipe_inode_info *pipe, struct pipe_buffer *buffer,
				     struct splice_desc *desc)
{
	struct page *page = buffer->page + buffer->offset / PAGE_SIZE;
	size_t offset = offset_in_page(buffer->offset);
	size_t len = min_t(size_t, desc->len, PAGE_SIZE - offset);
	struct perfnet_chunk *chunk = desc->u.data;

	if (chunk->count == MOST_PARTS)
		return 0;
	if (!sendpage_ok(page))
		return perfnet_chunk_add_copy(chunk, page_address(page) + offset, len);

	get_page(page);
	return perfnet_chunk_add_page(chunk, page, offset, len);
}

static int perfnet_chunk_take_pipe(struct pipe_inode_info *pipe, struct splice_desc *outer)
{
	struct splice_desc desc = {
		.total_len = outer->total_len,
		.flags = SPLICE_F_NONBLOCK,
		.u.data = outer->u.data,
	};

	return __splice_from_pipe(pipe, &desc, perfnet_chunk_take_buffer);
}

struct perfnet_chunk *perfnet_os_file_chunk(struct file *file, u64 offset, size_t len)
{
	struct perfnet_chunk *chunk = kzalloc(sizeof(*chunk), GFP_KERNEL);
	struct splice_desc desc = { .len = len, .total_len = len, .pos = offset, .u.data = chunk };
	ssize_t ret;

	if (!chunk)
		return ERR_PTR(-ENOMEM);

	ret = splice_direct_to_actor(file, &desc, perfnet_chunk_take_pipe);
	if (ret < 0) {
		perfnet_chunk_free(chunk);
		return ERR_PTR(ret);
	}
	return chunk;
}

int perfnet_os_send_chunk(struct perfnet_conn *conn, struct perfnet_chunk *chunk)
{
	const struct perfnet_frame header = {
		.len = cpu_to_le32(chunk->len),
		.type = cpu_to_le16(PERFNET_FILE),
	};
	int err = perfnet_splice_bytes(conn, &header, sizeof(header)) ?:
		  perfnet_splice_pages(conn, chunk->parts, chunk->count, 0, chunk->len) ?:
		  perfnet_splice_flush(conn, false);

	perfnet_chunk_free(chunk);
	return err;
}
