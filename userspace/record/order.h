/* SPDX-License-Identifier: GPL-2.0 */
/* Puts what comes from several rings into time order, in bounded memory. */
#ifndef PERFNET_RECORD_ORDER_H
#define PERFNET_RECORD_ORDER_H

#include "data/layout.h"

/* The low bits of an address that stands for all of its page. */
#define ANYWHERE_IN_PAGE	4095ULL

struct item {
	u64 time;
	void *note;		/* the adder's; NULL for a touch */

	/* A touch: @samples samples were at @address, or a call chain was in its page. */
	union {
		u64 address;
		u64 note_size;
	};
	u32 pid;
	union {
		u32 samples;
		bool tied;	/* a note: touches of its time follow, but may have come first */
	};
};

#define ORDER_SLOTS	1024

struct touch {
	u64 time, address;
	u32 pid, samples;
};

/* The touches of one page by call chains. The first to come is kept, and the two outermost. */
struct run {
	u64 page, first, earliest, latest;
	u32 pid;
};

/* The latest touch of an address by a sample. */
struct recent {
	u32 index;		/* plus 1 */
	u32 time;		/* its low bits, which spare most looks at the touch */
};

struct order {
	GArray *notes;
	struct touch *touches;
	guint nr_touches;
	size_t note_bytes;
	bool overflowing;	/* items are being delivered before their time */
	struct recent recent[ORDER_SLOTS];
	struct run runs[ORDER_SLOTS];
	void (*deliver)(void *data, const struct item *item);
	void *data;
};

void order_init(struct order *order, void (*deliver)(void *data, const struct item *item),
		void *data);
void order_clear(struct order *order);

void order_add_note(struct order *order, u64 time, void *note, size_t size);
void order_add_touch(struct order *order, u64 time, u32 pid, u64 address, u32 samples);

/* These touch with no sample: one address, or the user-space part of a call chain. */
void order_add_caller(struct order *order, u64 time, u32 pid, u64 address);
void order_add_callers(struct order *order, const struct sample *sample);

/* Delivers the items up to @limit. */
void order_flush(struct order *order, u64 limit);

#endif
