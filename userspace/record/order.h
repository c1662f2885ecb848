/* SPDX-License-Identifier: GPL-2.0 */
/* Puts what comes from several rings into time order, in bounded memory. */
#ifndef PERFNET_RECORD_ORDER_H
#define PERFNET_RECORD_ORDER_H

#include "util/io.h"

struct item {
	u64 time;
	void *note;		/* the adder's, with its size in @address; NULL for a touch */

	/* A touch: @samples samples were at @address, or only a call chain was. */
	u64 address;
	u32 pid;
	u32 samples;
};

#define ORDER_RECENT	1024

/* The touches of one page by call chains, of which only the first and the last are kept. */
struct run {
	u64 page, start;
	u32 pid;
	u32 last;		/* a touch's index plus 1, or 0 while there is only the first */
};

struct order {
	GArray *notes;
	struct item *touches;
	guint nr_touches;
	size_t bytes;
	bool overflowing;		/* items are being delivered before their time */
	u32 recent[ORDER_RECENT];	/* a touch's index plus 1, by page */
	struct run runs[ORDER_RECENT];
	void (*deliver)(void *data, const struct item *item);
	void *data;
};

void order_init(struct order *order, void (*deliver)(void *data, const struct item *item),
		void *data);
void order_clear(struct order *order);

void order_add_note(struct order *order, u64 time, void *note, size_t size);
void order_add_touch(struct order *order, u64 time, u32 pid, u64 address, u32 samples);
void order_add_caller(struct order *order, u64 time, u32 pid, u64 address);

/* Delivers the items up to @limit. */
void order_flush(struct order *order, u64 limit);

#endif
