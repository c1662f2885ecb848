/* SPDX-License-Identifier: GPL-2.0 */
/* The module's part of a ring: the pages that are spliced from. */
#ifndef PERFNET_PERF_RING_PAGES_H
#define PERFNET_PERF_RING_PAGES_H

#include <linux/bvec.h>

#include "base/waker.h"

struct perfnet_os_ring {
	struct perfnet_writer_ring *compact;	/* or NULL, and then the next three are in use */
	unsigned long address;			/* in the loader's address space */
	struct page *control;
	struct perfnet_watch watch;
	u32 nr_pages;				/* those that we hold a reference to */
	struct bio_vec pages[];
};

static inline void perfnet_ring_add_page(struct perfnet_os_ring *map, struct page *page)
{
	map->pages[map->nr_pages++] = (struct bio_vec) { .bv_page = page, .bv_len = PAGE_SIZE };
}

#endif
