/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Puts what comes from several rings into time order, in bounded memory. An item
 * is a copy of a record, or a touch: the fact that a sample had some address.
 */
#ifndef PERFNET_PIPELINE_ORDER_H
#define PERFNET_PIPELINE_ORDER_H

#include "data/layout.h"

/* The low bits of an address that stands for all of its page. */
#define ANYWHERE_IN_PAGE	4095ULL

struct order_item {
	u64 time;
	void *record;		/* NULL for a touch */
	union {
		u64 address;	/* of a touch */
		u64 record_size;
	};
	u32 pid;
	union {
		u32 samples;	/* of a touch; 0 if only a call chain was in that page */

		/* Of a record. */
		struct {
			/* Touches with its time follow it, but may have happened first. */
			bool touched_at_same_time;
			bool is_staged;
		};
	};
};

/* Returns false to stop. The next order_flush() then begins with the same item. */
typedef bool order_deliver_fn(void *data, const struct order_item *item);

#define ORDER_SLOTS	1024

struct touch {
	u64 time, address;
	u32 pid, samples;
};

/* Of the call chains through one page, only the first, earliest and latest are kept. */
struct caller_run {
	u64 page, first, earliest, latest;
	u32 pid;
};

/* The latest touch of an address by a sample. */
struct recent_touch {
	u32 index;		/* plus 1 */
	u32 time;		/* its low bits, which spare most looks at the touch */
};

struct order {
	GArray *records;
	struct touch *touches;
	guint nr_touches;
	size_t record_bytes[2];	/* of the records for no stage, and of the others */
	bool overflowing;	/* items are being delivered before their time */
	struct recent_touch recent[ORDER_SLOTS];
	struct caller_run runs[ORDER_SLOTS];
	GArray *due;		/* sorted, and delivered up to ->next_due */
	guint next_due;
	order_deliver_fn *deliver;
	void *data;
};

void order_init(struct order *order, order_deliver_fn *deliver, void *data);
void order_clear(struct order *order, GFunc free_record);

void order_add_record(struct order *order, u64 time, void *record, size_t size, bool is_staged);
void order_add_touch(struct order *order, u64 time, u32 pid, u64 address, u32 samples);

/* These add touches that count no sample: an address, or the user part of a call chain. */
void order_add_caller(struct order *order, u64 time, u32 pid, u64 address);
void order_add_callers(struct order *order, const struct sample *sample);

/* Delivers the items up to @limit. False if it was stopped. */
bool order_flush(struct order *order, u64 limit);

#endif
