// SPDX-License-Identifier: GPL-2.0
#include "record/order.h"

#define MOST_BYTES	(6 << 20)

/* Touches of one page this close count as one; an exec takes longer. */
#define RUN_NS		100000

void order_init(struct order *order, void (*deliver)(void *data, const struct item *item),
		void *data)
{
	*order = (struct order) {
		.items = g_array_new(false, false, sizeof(struct item)),
		.deliver = deliver,
		.data = data,
	};
}

void order_clear(struct order *order)
{
	order_flush(order, UINT64_MAX);
	g_array_unref(order->items);
}

static int by_time(const void *a, const void *b)
{
	const struct item *left = a, *right = b;

	return (left->time > right->time) - (left->time < right->time);
}

static size_t cost_of(const struct item *item)
{
	return sizeof(*item) + (item->note ? item->address : 0);
}

/* The sort is stable, so records of one time keep the order they came in. */
static void flush(struct order *order, u64 limit, size_t keep_bytes)
{
	guint done;

	g_array_sort(order->items, by_time);
	for (done = 0; done < order->items->len && order->bytes > keep_bytes; done++) {
		const struct item *item = &g_array_index(order->items, struct item, done);

		if (item->time > limit)
			break;
		order->bytes -= cost_of(item);
		order->deliver(order->data, item);
	}
	g_array_remove_range(order->items, 0, done);
	memset(order->recent, 0, sizeof(order->recent));
}

void order_flush(struct order *order, u64 limit)
{
	flush(order, limit, 0);
}

/* When it is full, the older half goes early, at a small risk to the order. */
static void add(struct order *order, const struct item *item)
{
	if (order->bytes >= MOST_BYTES) {
		order->overflowing = true;
		flush(order, UINT64_MAX, MOST_BYTES / 2);
		order->overflowing = false;
	}
	order->bytes += cost_of(item);
	g_array_append_vals(order->items, item, 1);
}

void order_add_note(struct order *order, u64 time, void *note, size_t size)
{
	add(order, &(struct item){ .time = time, .note = note, .address = size });
}

void order_add_touch(struct order *order, u64 time, u32 pid, u64 address, u32 samples)
{
	u64 page = address & ~4095ULL;
	u32 *recent = &order->recent[((page >> 12) + 31ULL * pid) % ORDER_RECENT];
	struct item *item = *recent ? &g_array_index(order->items, struct item, *recent - 1) : NULL;

	/* A backward ring gives the newest first. */
	if (item && item->address == page && item->pid == pid &&
	    time - item->time + RUN_NS < 2ULL * RUN_NS) {
		item->samples += samples;
		return;
	}
	add(order, &(struct item){ time, NULL, page, pid, samples });
	*recent = order->items->len;
}
