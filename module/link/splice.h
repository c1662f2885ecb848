/* SPDX-License-Identifier: GPL-2.0 */
/* Sending: pages go to TCP by reference, and a batch of them in one call. */
#ifndef PERFNET_LINK_SPLICE_H
#define PERFNET_LINK_SPLICE_H

#include <linux/bvec.h>

#include "core/conn.h"

/* Adds a copy of @data to the batch. */
int perfnet_splice_bytes(struct perfnet_conn *conn, const void *data, size_t len);

/*
 * Adds @len bytes of @pages to the batch, from the offset @skip in the first. The
 * caller holds the pages until the batch is flushed. TCP may read them after that.
 */
int perfnet_splice_pages(struct perfnet_conn *conn, const struct bio_vec *pages, size_t count,
			 size_t skip, size_t len);
int perfnet_splice_flush(struct perfnet_conn *conn, bool more);

#endif
