// SPDX-License-Identifier: GPL-2.0
/*
 * Touches outnumber records by far, and need no order among themselves. So those
 * of one address between two records are added up, and only the sums are sorted.
 */
#include "pipeline/order.h"

#define MOST_BYTES	(6 << 20)

/* A stage's records wait while a file is fetched. Delivered early, their stacks would be cut. */
#define MOST_STAGED_BYTES	(512 << 20)

/* After make_room(), begin_run() adds up to three. A flush then adds two for every run. */
#define MOST_TOUCHES	(MOST_BYTES / sizeof(struct touch) + 3 + 2UL * ORDER_SLOTS)

/* Touches of one address this close in time are merged at once; an exec takes longer. */
#define SAME_NS		100000

/* A file is missed only if it has no sample, and is mapped and unmapped within one run. */
#define RUN_NS		(50 * NS_PER_MS)

/* This many touches of a flush keep their address, to tell what share of a file has names. */
#define MOST_EXACT	4096

/* The median time is estimated from this many items. */
#define PROBES		64

void order_init(struct order *order, order_deliver_fn *deliver, void *data)
{
	*order = (struct order) {
		.records = g_array_new(false, false, sizeof(struct order_item)),
		.due = g_array_new(false, false, sizeof(struct order_item)),
		.touches = g_new(struct touch, MOST_TOUCHES),
		.deliver = deliver,
		.data = data,
	};
}

static struct order_item *item_at(const GArray *items, guint index)
{
	return &g_array_index(items, struct order_item, index);
}

void order_clear(struct order *order, GFunc free_record)
{
	guint i;

	g_array_append_vals(order->due, order->records->data, order->records->len);
	for (i = order->next_due; i < order->due->len; i++) {
		if (item_at(order->due, i)->record)
			free_record(item_at(order->due, i)->record, order->data);
	}
	g_array_unref(order->due);
	g_array_unref(order->records);
	g_free(order->touches);
}

static int compare_times(const void *a, const void *b)
{
	const struct order_item *left = a, *right = b;

	return (left->time > right->time) - (left->time < right->time);
}

static size_t slot_of(u32 pid, u64 address)
{
	return ((address >> 12) + address + 31ULL * pid) % ORDER_SLOTS;
}

static void take_records(struct order *order, u64 limit, GArray *due)
{
	guint i, kept = 0;

	for (i = 0; i < order->records->len; i++) {
		const struct order_item *record = item_at(order->records, i);

		if (record->time > limit) {
			*item_at(order->records, kept++) = *record;
			continue;
		}
		order->record_bytes[record->is_staged] -= sizeof(*record) + record->record_size;
		g_array_append_vals(due, record, 1);
	}
	g_array_set_size(order->records, kept);
}

/*
 * The times around @time in which none of the first @count of @records, which are
 * sorted, lies. Returns how many of them come before that gap.
 */
static guint find_gap(const GArray *records, guint count, u64 time, u64 *first, u64 *last)
{
	guint low = 0, high = count;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (item_at(records, middle)->time <= time)
			low = middle + 1;
		else
			high = middle;
	}
	*first = low ? item_at(records, low - 1)->time : 0;
	*last = low < count ? item_at(records, low)->time - 1 : UINT64_MAX;
	return low;
}

/* Marks the records with @time, which are the last of the first @count of @records. */
static void mark_same_time(const GArray *records, guint count, u64 time)
{
	while (count--) {
		struct order_item *record = item_at(records, count);

		if (record->time != time || record->touched_at_same_time)
			break;
		record->touched_at_same_time = true;
	}
}

static void take_touches(struct order *order, u64 limit, GArray *due)
{
	const struct touch *touch, *end = order->touches + order->nr_touches;
	struct touch *kept = order->touches;
	u32 sums[ORDER_SLOTS] = {};	/* an index in @due plus 1 */
	guint records = due->len, before = 0, skip = 0;
	u64 first = 1, last = 0;

	for (touch = order->touches; touch < end; touch++) {
		u64 address = touch->address;
		struct order_item *sum;
		u32 *index;

		if (touch->time > limit) {
			*kept++ = *touch;
			continue;
		}
		if (touch->time < first || touch->time > last)
			before = find_gap(due, records, touch->time, &first, &last);
		if (touch->time == first)
			mark_same_time(due, before, first);

		if (touch->samples && skip--)
			address |= ANYWHERE_IN_PAGE;
		else if (touch->samples)
			skip = order->nr_touches / MOST_EXACT;
		index = &sums[slot_of(touch->pid, address)];
		sum = *index ? item_at(due, *index - 1) : NULL;
		if (sum && sum->address == address && sum->pid == touch->pid &&
		    sum->time >= first && sum->time <= last) {
			sum->samples += touch->samples;
			continue;
		}
		g_array_set_size(due, due->len + 1);
		*item_at(due, due->len - 1) = (struct order_item) {
			.time = touch->time,
			.address = address,
			.pid = touch->pid,
			.samples = touch->samples,
		};
		*index = due->len;
	}
	order->nr_touches = kept - order->touches;
	memset(order->recent, 0, sizeof(order->recent));
}

static void put_touch(struct order *order, u64 time, u32 pid, u64 address, u32 samples)
{
	order->touches[order->nr_touches++] = (struct touch){ time, address, pid, samples };
}

static void end_run(struct order *order, struct caller_run *run)
{
	if (run->earliest != run->first)
		put_touch(order, run->earliest, run->pid, run->page, 0);
	if (run->latest != run->first)
		put_touch(order, run->latest, run->pid, run->page, 0);
	*run = (struct caller_run){};
}

static bool deliver_due(struct order *order)
{
	for (; order->next_due < order->due->len; order->next_due++) {
		if (!order->deliver(order->data, item_at(order->due, order->next_due)))
			return false;
	}
	order->next_due = 0;
	g_array_set_size(order->due, 0);
	return true;
}

/* The sort is stable, so records of one time keep the order they came in. */
bool order_flush(struct order *order, u64 limit)
{
	GArray *due = order->due;
	guint i, records;

	if (!deliver_due(order))
		return false;

	take_records(order, limit, due);
	g_array_sort(due, compare_times);
	records = due->len;

	/* A run's first touch is in the array, so with none there, no run is open. */
	if (order->nr_touches) {
		for (i = 0; i < ORDER_SLOTS; i++)
			end_run(order, &order->runs[i]);
		take_touches(order, limit, due);
	}
	if (records && due->len > records)
		g_array_sort(due, compare_times);
	return deliver_due(order);
}

static u64 middle_time(const struct order *order)
{
	size_t records = order->records->len, all = records + order->nr_touches;
	struct order_item probes[PROBES];
	size_t i;

	for (i = 0; i < PROBES; i++) {
		size_t index = all * i / PROBES;

		probes[i].time = index < records ? item_at(order->records, index)->time :
						 order->touches[index - records].time;
	}
	qsort(probes, PROBES, sizeof(*probes), compare_times);
	return probes[PROBES / 2].time;
}

/* Whether either limit is reached to so many quarters. */
static bool is_full(const struct order *order, size_t quarters)
{
	return order->record_bytes[false] + order->nr_touches * sizeof(struct touch) >=
	       MOST_BYTES / 4 * quarters ||
	       order->record_bytes[true] >= MOST_STAGED_BYTES / 4 * quarters;
}

/* When the order is full, its older half is delivered early, and may be out of order. */
static void order_overflow(struct order *order)
{
	order->overflowing = true;
	while (is_full(order, 3))
		order_flush(order, middle_time(order));
	order->overflowing = false;
}

static inline void make_room(struct order *order)
{
	if (is_full(order, 4))
		order_overflow(order);
}

void order_add_record(struct order *order, u64 time, void *record, size_t size, bool is_staged)
{
	const struct order_item item = {
		.time = time, .record = record, .record_size = size, .is_staged = is_staged,
	};

	make_room(order);
	order->record_bytes[is_staged] += sizeof(item) + size;
	g_array_append_val(order->records, item);
}

/* The distance counts in both directions, since a backward ring gives the newest first. */
static bool is_near(u64 a, u64 b, u64 distance)
{
	return a - b + distance < 2 * distance;
}

static bool may_be_near(u32 a, u32 b, u32 distance)
{
	return a - b + distance < 2 * distance;
}

void order_add_touch(struct order *order, u64 time, u32 pid, u64 address, u32 samples)
{
	struct recent_touch *recent = &order->recent[slot_of(pid, address)];

	if (may_be_near(time, recent->time, SAME_NS) && recent->index) {
		struct touch *touch = &order->touches[recent->index - 1];

		if (touch->address == address && touch->pid == pid &&
		    is_near(time, touch->time, SAME_NS)) {
			touch->samples += samples;
			return;
		}
	}
	make_room(order);
	put_touch(order, time, pid, address, samples);
	*recent = (struct recent_touch){ order->nr_touches, time };
}

static void begin_run(struct order *order, struct caller_run *run, u64 time, u32 pid, u64 page)
{
	make_room(order);
	end_run(order, run);
	put_touch(order, time, pid, page, 0);
	*run = (struct caller_run){ page, time, time, time, pid };
}

static void extend_run(struct caller_run *run, u64 time)
{
	if (time > run->latest)
		run->latest = time;
	else if (time < run->earliest)
		run->earliest = time;
}

static inline void add_caller(struct order *order, u64 time, u32 pid, u64 page)
{
	struct caller_run *run = &order->runs[slot_of(pid, page)];

	if (run->page == page && run->pid == pid && is_near(time, run->first, RUN_NS))
		extend_run(run, time);
	else
		begin_run(order, run, time, pid, page);
}

void order_add_caller(struct order *order, u64 time, u32 pid, u64 address)
{
	add_caller(order, time, pid, address & ~4095ULL);
}

void order_add_callers(struct order *order, const struct sample *sample)
{
	const u8 *next = sample->chain, *end = next + sample->chain_len * sizeof(u64);
	u64 time = sample->time;
	u32 pid = sample->pid;
	bool in_user = false;

	for (; next < end; next += sizeof(u64)) {
		u64 address = load_u64(next), page = address & ~4095ULL;

		if (address >= PERF_CONTEXT_MAX)
			in_user = address == PERF_CONTEXT_USER;
		else if (in_user && page)
			add_caller(order, time, pid, page);
	}
}
