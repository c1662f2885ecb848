// SPDX-License-Identifier: GPL-2.0
/*
 * Touches outnumber notes by far, and need no order among themselves. So those
 * of one page between two notes are added up, and only the sums are sorted.
 */
#include "record/order.h"

#define MOST_BYTES	(6 << 20)

/* Touches of one page this close count as one at once; an exec takes longer. */
#define SAME_NS		100000

/* A file is missed only if it has no sample, and comes and goes between a run's two ends. */
#define RUN_NS		(50 * NS_PER_MS)

/* Enough times to find the middle of them all. */
#define PROBES		64

void order_init(struct order *order, void (*deliver)(void *data, const struct item *item),
		void *data)
{
	*order = (struct order) {
		.notes = g_array_new(false, false, sizeof(struct item)),
		.touches = g_new(struct item, MOST_BYTES / sizeof(struct item) + 1),
		.deliver = deliver,
		.data = data,
	};
}

void order_clear(struct order *order)
{
	order_flush(order, UINT64_MAX);
	g_array_unref(order->notes);
	g_free(order->touches);
}

static struct item *item_at(const GArray *items, guint index)
{
	return &g_array_index(items, struct item, index);
}

static int by_time(const void *a, const void *b)
{
	const struct item *left = a, *right = b;

	return (left->time > right->time) - (left->time < right->time);
}

static size_t slot_of(u32 pid, u64 page)
{
	return ((page >> 12) + 31ULL * pid) % ORDER_RECENT;
}

static void take_notes(struct order *order, u64 limit, GArray *due)
{
	guint i, kept = 0;

	for (i = 0; i < order->notes->len; i++) {
		const struct item *note = item_at(order->notes, i);

		if (note->time > limit) {
			*item_at(order->notes, kept++) = *note;
			continue;
		}
		order->bytes -= sizeof(*note) + note->address;
		g_array_append_vals(due, note, 1);
	}
	g_array_set_size(order->notes, kept);
}

/* The times around @time in which none of the first @count of @notes, which are sorted, lies. */
static void find_gap(const GArray *notes, guint count, u64 time, u64 *first, u64 *last)
{
	guint low = 0, high = count;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (item_at(notes, middle)->time <= time)
			low = middle + 1;
		else
			high = middle;
	}
	*first = low ? item_at(notes, low - 1)->time : 0;
	*last = low < count ? item_at(notes, low)->time - 1 : UINT64_MAX;
}

static void take_touches(struct order *order, u64 limit, GArray *due)
{
	const struct item *touch, *end = order->touches + order->nr_touches;
	guint notes = due->len, kept = 0;
	u64 first = 1, last = 0;

	for (touch = order->touches; touch < end; touch++) {
		u32 *recent = &order->recent[slot_of(touch->pid, touch->address)];
		struct item *sum = *recent ? item_at(due, *recent - 1) : NULL;

		if (touch->time > limit) {
			order->touches[kept++] = *touch;
			continue;
		}
		if (touch->time < first || touch->time > last)
			find_gap(due, notes, touch->time, &first, &last);
		if (sum && sum->address == touch->address && sum->pid == touch->pid &&
		    sum->time >= first && sum->time <= last) {
			sum->samples += touch->samples;
			continue;
		}
		g_array_append_vals(due, touch, 1);
		*recent = due->len;
	}
	order->bytes -= (order->nr_touches - kept) * sizeof(*touch);
	order->nr_touches = kept;
}

/* The sort is stable, so notes of one time keep the order they came in. */
void order_flush(struct order *order, u64 limit)
{
	g_autoptr(GArray) due = g_array_new(false, false, sizeof(struct item));
	guint i, notes;

	take_notes(order, limit, due);
	g_array_sort(due, by_time);
	notes = due->len;

	if (order->nr_touches) {
		memset(order->recent, 0, sizeof(order->recent));
		take_touches(order, limit, due);
		memset(order->recent, 0, sizeof(order->recent));
		memset(order->runs, 0, sizeof(order->runs));
	}
	if (notes && due->len > notes)
		g_array_sort(due, by_time);

	for (i = 0; i < due->len; i++)
		order->deliver(order->data, item_at(due, i));
}

static u64 middle_time(const struct order *order)
{
	size_t notes = order->notes->len, all = notes + order->nr_touches;
	struct item probes[PROBES];
	size_t i;

	for (i = 0; i < PROBES; i++) {
		size_t index = all * i / PROBES;

		probes[i] = index < notes ? *item_at(order->notes, index) :
					    order->touches[index - notes];
	}
	qsort(probes, PROBES, sizeof(*probes), by_time);
	return probes[PROBES / 2].time;
}

/* When it is full, the older half goes early, at a small risk to the order. */
static void make_room(struct order *order)
{
	order->overflowing = true;
	while (order->bytes > MOST_BYTES / 4 * 3)
		order_flush(order, middle_time(order));
	order->overflowing = false;
}

void order_add_note(struct order *order, u64 time, void *note, size_t size)
{
	const struct item item = { .time = time, .note = note, .address = size };

	if (order->bytes >= MOST_BYTES)
		make_room(order);
	order->bytes += sizeof(item) + size;
	g_array_append_val(order->notes, item);
}

/* Returns its index plus 1. */
static u32 append_touch(struct order *order, u64 time, u32 pid, u64 page, u32 samples)
{
	if (order->bytes >= MOST_BYTES)
		make_room(order);
	order->bytes += sizeof(struct item);
	order->touches[order->nr_touches] = (struct item){ time, NULL, page, pid, samples };
	return ++order->nr_touches;
}

/* Either way: a backward ring gives the newest first. */
static bool is_near(u64 a, u64 b, u64 distance)
{
	return a - b + distance < 2 * distance;
}

void order_add_touch(struct order *order, u64 time, u32 pid, u64 address, u32 samples)
{
	u64 page = address & ~4095ULL;
	u32 *recent = &order->recent[slot_of(pid, page)];
	struct item *item = *recent ? &order->touches[*recent - 1] : NULL;

	if (item && is_near(time, item->time, SAME_NS) && item->address == page &&
	    item->pid == pid)
		item->samples += samples;
	else
		*recent = append_touch(order, time, pid, page, samples);
}

void order_add_caller(struct order *order, u64 time, u32 pid, u64 address)
{
	u64 page = address & ~4095ULL;
	struct run *run = &order->runs[slot_of(pid, page)];

	if (run->page != page || run->pid != pid || !is_near(time, run->start, RUN_NS)) {
		append_touch(order, time, pid, page, 0);
		*run = (struct run){ page, time, pid, 0 };
	} else if (run->last) {
		order->touches[run->last - 1].time = time;
	} else {
		run->last = append_touch(order, time, pid, page, 0);
	}
}
