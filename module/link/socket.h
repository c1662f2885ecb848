/* SPDX-License-Identifier: GPL-2.0 */
/* The core's sockets, as kernel sockets in the network namespace that insmod ran in. */
#ifndef PERFNET_LINK_SOCKET_H
#define PERFNET_LINK_SOCKET_H

#include <linux/bvec.h>
#include <linux/net.h>

#include "base/waker.h"

/*
 * A pass over the rings goes to TCP in one call, frames and all. TCP transmits
 * at the end of each call, and a short packet costs as much as one of 64 KiB.
 */
struct perfnet_batch {
	struct bio_vec *vecs;
	u32 count;
	size_t len;
	struct page *page;	/* for the bytes between the spliced pages */
	u32 room;		/* at the end of @page */
};

struct perfnet_socket {
	struct socket *sock;
	struct perfnet_watch watch;
	struct perfnet_batch batch;
};

int perfnet_net_init(void);
void perfnet_net_exit(void);

#endif
