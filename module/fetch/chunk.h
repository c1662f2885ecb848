/* SPDX-License-Identifier: GPL-2.0 */
/* A piece of a file, as references to its pages in the page cache. */
#ifndef PERFNET_FETCH_CHUNK_H
#define PERFNET_FETCH_CHUNK_H

#include <linux/fs.h>

#include "link/conn.h"

struct perfnet_chunk;

/* Either may give fewer than @len bytes. */
struct perfnet_chunk *perfnet_chunk_of_file(struct file *file, loff_t offset, size_t len);
struct perfnet_chunk *perfnet_chunk_of_bytes(const void *bytes, size_t len);

/* Sends a FILE frame, and frees @chunk. */
int perfnet_chunk_send(struct perfnet_chunk *chunk, struct perfnet_conn *conn);

#endif
