// SPDX-License-Identifier: GPL-2.0
#include "record/rings.h"

#define SMALLEST_DEFAULT	(1ULL << 20)
#define LARGEST_DEFAULT		(32ULL << 20)
#define BYTES_PER_MS		(128 << 10)	/* of round trip, that a default ring rides out */

/* A flight recorder has these rings too, for task records and triggers. */
#define FLIGHT_FORWARD		(512ULL << 10)

/* The bounds of a ring that has only task records, or only markers beside other events. */
#define SMALLEST_SIDE		(256ULL << 10)
#define LARGEST_SIDE		(4ULL << 20)

/* A virtual machine may have hundreds of possible CPUs, but only a present one gets a ring. */
static struct target_memory memory_per_cpu(struct target *target)
{
	g_autoptr(GArray) present = target_cpus(target, "present", NULL);
	struct target_memory memory = target_memory(target);
	u32 cpus = present && present->len ? present->len : target->nr_cpus;

	return (struct target_memory) {
		.total = (memory.total ?: UINT64_MAX) / cpus,
		.available = memory.available / cpus,
	};
}

/* Space is freed by the host's ack, so a ring must hold the rate times the round trip. */
static u64 default_ring_size(struct target *target, const struct options *options,
			     struct target_memory memory)
{
	u64 wanted = link_shortest_round_trip(target->link) / NS_PER_MS * BYTES_PER_MS;
	u64 affordable = MIN(memory.total / 32, memory.available / 4);
	bool dumps = options->callgraph == CALLGRAPH_DWARF ||
		     options->callgraph == CALLGRAPH_UNWIND;
	u64 size = SMALLEST_DEFAULT * (dumps ? 4 : 1);

	while (size < wanted && size < LARGEST_DEFAULT)
		size *= 2;
	while (size > affordable && size > SMALLEST_DEFAULT / 8)
		size /= 2;
	return size;
}

/* A ring is a power of two of pages. */
static u64 round_up_ring(const struct target *target, u64 bytes)
{
	u64 size = target->page_size;

	while (size < bytes)
		size *= 2;
	return size;
}

void rings_init(struct rings *rings, struct target *target, const struct options *options)
{
	struct target_memory memory = memory_per_cpu(target);
	u64 bytes = options->ring_pages * target->page_size ?:
		    options->ring_bytes ?: default_ring_size(target, options, memory);

	*rings = (struct rings) {
		.size = round_up_ring(target, bytes),
		.largest = MIN(memory.total / 4, memory.available / 2),
	};
	rings->sizes[0] = options->overwrite ? round_up_ring(target, FLIGHT_FORWARD) : rings->size;
	rings->sizes[PERFNET_RING_BACKWARD] = options->overwrite ? rings->size : 0;
}

/* Whether @event may need a whole ring. */
static bool is_busy(const struct plan *plan, const struct event *event)
{
	const struct event *first = plan->events->pdata[0];

	if (event->role == EVENT_TRACKING)
		return event->attr.context_switch || event->attr.mmap_data;
	if (event->role == EVENT_MARKER)
		return first == event ||
		       (first->attr.type == PERF_TYPE_SOFTWARE &&
			first->attr.config == PERF_COUNT_SW_DUMMY);
	return event->attr.type != PERF_TYPE_SOFTWARE || event->attr.config != PERF_COUNT_SW_DUMMY;
}

/* Returns whether any event is compact. */
static bool size_by_events(const struct rings *rings, const struct plan *plan, u64 *sizes)
{
	bool any = false;

	for (guint i = 0; i < plan->events->len; i++) {
		const struct event *event = plan->events->pdata[i];
		u32 perfs = event->attr.write_backward * PERFNET_RING_BACKWARD;
		u32 own = perfs | event->is_compact * PERFNET_RING_COMPACT;
		u64 whole = rings->sizes[perfs];
		u64 side = MIN(whole, CLAMP(whole / 4, SMALLEST_SIDE, LARGEST_SIDE));

		sizes[perfs] = MAX(sizes[perfs], side);
		sizes[own] = MAX(sizes[own], is_busy(plan, event) ? whole : side);
		any |= event->is_compact;
	}
	return any;
}

bool rings_add_compact(struct rings *rings, struct target *target, const struct options *options,
		       struct plan *plan, GError **error)
{
	u64 sizes[PERFNET_RING_KINDS] = {};
	g_autoptr(GError) refusal = NULL;
	const char *lacks = "the target runs the mini recorder or an older module";
	struct writer_limits limits = {
		.writing = target->caps & PERFNET_CAP_COMPACT ? NULL : lacks,
		.unwinding = target->caps & PERFNET_CAP_UNWIND ? NULL : lacks,
	};
	struct perfnet_rings request;

	if (!plan_choose_writers(plan, options->writer, &limits, error))
		return false;
	if (!size_by_events(rings, plan, sizes))
		return true;

	for (u32 kind = 0; kind < PERFNET_RING_KINDS; kind++)
		request.pages[kind] = htole32(sizes[kind] / target->page_size);
	if (link_ask(target->link, PERFNET_RINGS, &request, sizeof(request), NULL, 0, &refusal)) {
		memcpy(rings->sizes, sizes, sizeof(sizes));
		return true;
	}
	if (refusal->code != ETIME || link_failure(target->link))
		return fail(error, refusal->code, "%s", refusal->message);
	limits.writing = "the target's clock is too coarse to order two rings";
	return plan_choose_writers(plan, options->writer, &limits, error);
}
