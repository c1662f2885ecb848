// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <perfnet/compact.h>
#include <perfnet/unwind.h>

#include "pipeline/expander.h"
#include "util/message.h"

/* The decoder gets this much at a time, which stays in the CPU's cache. */
#define BATCH		(1 << 20)
#define LONGEST_RECORD	(1 << 16)

struct parts {
	struct perfnet_compact_rest rest;
	struct perfnet_compact_task task;
	struct perfnet_compact_site site;
};

/* An event on one CPU. */
struct compact_slot {
	struct parts last;
	u64 id;				/* 0 if the event is not on this CPU */
};

struct compact_event {
	const struct counter *counter;	/* NULL if the event is not compact */
	u64 sample_type;
	bool unwinds;
	u32 kind;			/* of its rings */
	struct compact_slot *slots;	/* by CPU; NULL until its first record */
};

struct expander {
	struct decoder *decoder;
	u32 nr_cpus, nr_events;
	u8 *batch;
	u64 alone;
	struct compact_event events[];	/* by index */
};

/* A record as it is read. Each part's length is checked as it is taken. */
struct input {
	const u8 *next, *end;
	bool failed;
};

static const u8 *take(struct input *in, u64 len)
{
	const u8 *start = in->next;

	if (len > (size_t)(in->end - start)) {
		in->failed = true;
		return NULL;
	}
	in->next += len;
	return start;
}

static void get(struct input *in, void *to, size_t len)
{
	const u8 *from = take(in, len);

	if (from)
		memcpy(to, from, len);
}

static u8 *put(u8 *out, const void *from, size_t len)
{
	return mempcpy(out, from, len);
}

static u8 *put_u64(u8 *out, u64 value)
{
	return put(out, &value, sizeof(value));
}

/* Passes over the call chain and the registers, and says where the chain ends. */
static const u8 *take_chain(struct input *in, u64 sample_type)
{
	const u8 *chain_end;
	u64 nr = 0, abi = 0;

	if (sample_type & PERF_SAMPLE_CALLCHAIN) {
		get(in, &nr, sizeof(nr));
		take(in, MIN(nr, LONGEST_RECORD) * sizeof(u64));
	}
	chain_end = in->next;
	if (sample_type & PERF_SAMPLE_REGS_USER) {
		get(in, &abi, sizeof(abi));
		take(in, abi ? sizeof(u64) : 0);
	}
	return chain_end;
}

/* Passes over the unwinder's stack. Only its stage looks inside. */
static void take_stack(struct input *in)
{
	struct perfnet_stack stack = {};

	get(in, &stack, sizeof(stack));
	in->failed |= stack.size < sizeof(stack) || stack.size % sizeof(u64);
	if (!in->failed)
		take(in, stack.size - sizeof(stack));
}

static u8 *put_raw(u8 *out, const struct parts *parts, const u8 *middle, size_t len)
{
	u32 size = sizeof(parts->task.raw_head) + len + sizeof(parts->rest.raw_tail);

	out = put(out, &size, sizeof(size));
	out = put_u64(out, parts->task.raw_head);
	out = put(out, middle, len);
	return put(out, &parts->rest.raw_tail, sizeof(parts->rest.raw_tail));
}

/* Returns the end of the sample that it has put at @start, or NULL. */
static u8 *expand_sample(const struct compact_event *event, struct compact_slot *slot, u32 cpu,
			 struct perfnet_compact header, struct input *in, u8 *start)
{
	struct parts alone = {}, *parts = &slot->last;
	const u8 *chain, *regs, *raw;
	u8 *out = start + SAMPLE_START_SIZE;
	struct sample_start fields;

	if (header.what & PERFNET_COMPACT_ALONE) {
		parts = &alone;
		in->failed = (header.what & PERFNET_COMPACT_PARTS) != PERFNET_COMPACT_PARTS;
	}
	if (header.what & PERFNET_COMPACT_REST)
		get(in, &parts->rest, sizeof(parts->rest));
	if (header.what & PERFNET_COMPACT_TASK)
		get(in, &parts->task, sizeof(parts->task));
	if (header.what & PERFNET_COMPACT_SITE)
		get(in, &parts->site, sizeof(parts->site));
	chain = in->next;
	regs = take_chain(in, event->sample_type);
	if (event->unwinds)
		take_stack(in);
	raw = in->next;
	if (in->failed || parts->site.misc & ~(u64)PERF_RECORD_MISC_CPUMODE_MASK)
		return NULL;

	if (event->sample_type & PERF_SAMPLE_CPU)
		out = put_u64(out, cpu);
	if (event->sample_type & PERF_SAMPLE_PERIOD)
		out = put_u64(out, parts->site.period);
	if (regs != chain)
		out = put(out, chain, regs - chain);

	if (event->sample_type & PERF_SAMPLE_RAW)
		out = put_raw(out, parts, raw, in->end - raw);
	else if (raw != in->end)
		return NULL;
	if (raw != regs)
		out = put(out, regs, raw - regs);

	fields = (struct sample_start) {
		.header = { PERF_RECORD_SAMPLE, parts->site.misc, out - start },
		.id = slot->id,
		.ip = parts->site.ip,
		.pid = parts->task.pid,
		.tid = parts->task.tid,
		.time = (u64)parts->rest.time_high << 32 | header.time_low,
	};
	put(start, &fields, sizeof(fields));
	return out;
}

static u8 *expand_lost(const struct compact_event *event, u64 id, u32 cpu, struct input *in, u8 *out)
{
	g_autoptr(GByteArray) record = g_byte_array_new();
	struct perfnet_compact_lost lost = {};
	struct {
		struct perf_event_header header;
		u64 id, lost;
	} fields = { { .type = PERF_RECORD_LOST }, id, 0 };
	struct trailer trailer;

	get(in, &lost.time_high, sizeof(lost) - sizeof(lost.header));
	if (in->failed || in->next != in->end)
		return NULL;
	if (!lost.lost)
		return out;

	memcpy(&lost.header, in->end - sizeof(lost), sizeof(lost.header));
	fields.lost = lost.lost;
	trailer = (struct trailer) {
		lost.pid, lost.tid, (u64)lost.time_high << 32 | lost.header.time_low, cpu, id,
	};
	record_append(record, event->sample_type, &fields, sizeof(fields), NULL, &trailer);
	return put(out, record->data, record->len);
}

static void lay_out_slots(struct compact_event *event, u32 nr_cpus)
{
	const struct counter *counter = event->counter;

	event->slots = g_new0(struct compact_slot, nr_cpus);
	for (guint n = 0; n < counter->cpus->len; n++) {
		u32 cpu = g_array_index(counter->cpus, u32, n);

		if (cpu < nr_cpus)
			event->slots[cpu].id = counter->cpu_ids[n];
	}
}

static u8 *expand(struct expander *expander, u32 ring, struct perfnet_compact header,
		  const u8 *record, u8 *out)
{
	struct input in = { record + sizeof(header), record + header.size, false };
	u32 index = header.what & PERFNET_COMPACT_EVENT, cpu = ring % PERFNET_MAX_CPUS;
	struct compact_event *event;

	if (header.size < sizeof(header) || header.size % 8 || header.size > PERFNET_COMPACT_MAX ||
	    index >= expander->nr_events || cpu >= expander->nr_cpus)
		return NULL;

	event = &expander->events[index];
	if (!event->counter || event->kind != ring / PERFNET_MAX_CPUS)
		return NULL;
	if (!event->slots)
		lay_out_slots(event, expander->nr_cpus);
	if (!event->slots[cpu].id)
		return NULL;

	if ((header.what & ~PERFNET_COMPACT_EVENT) == PERFNET_COMPACT_LOST)
		return expand_lost(event, event->slots[cpu].id, cpu, &in, out);
	expander->alone += !!(header.what & PERFNET_COMPACT_ALONE);
	return expand_sample(event, &event->slots[cpu], cpu, header, &in, out);
}

ssize_t expander_take(struct expander *expander, u32 ring, const u8 *bytes, size_t len,
		      GError **error)
{
	const u8 *next = bytes, *end = bytes + len;
	struct perfnet_compact header;
	bool malformed = false;
	u8 *out;

	expander->batch = expander->batch ?: g_malloc(BATCH + LONGEST_RECORD);
	out = expander->batch;
	for (; (size_t)(end - next) >= sizeof(header); next += header.size) {
		u8 *after;

		memcpy(&header, next, sizeof(header));
		if (header.size > end - next || out >= expander->batch + BATCH)
			break;

		after = expand(expander, ring, header, next, out);
		malformed = !after;
		if (malformed)
			break;
		out = after;
	}

	/* What came before a malformed record is kept. */
	if (decoder_take(expander->decoder, ring, expander->batch, out - expander->batch, error) < 0)
		return -1;
	if (!malformed)
		return next - bytes;
	fail(error, EPROTO, "the target broke the protocol: a compact record is malformed");
	return -1;
}

struct expander *expander_new(const struct counters *counters, struct decoder *decoder)
{
	struct expander *expander = g_malloc0(sizeof(*expander) +
					      counters->nr_open * sizeof(*expander->events));

	expander->decoder = decoder;
	expander->nr_cpus = counters->target->nr_cpus;
	expander->nr_events = counters->nr_open;
	for (u32 i = 0; i < counters->len; i++) {
		const struct counter *counter = &counters->all[i];
		const struct perf_event_attr *attr = &counter->event->attr;

		if (counter->open && counter->event->is_compact)
			expander->events[counter->index] = (struct compact_event) {
				.counter = counter,
				.sample_type = attr->sample_type,
				.unwinds = counter->event->unwinds,
				.kind = PERFNET_RING_COMPACT |
					attr->write_backward * PERFNET_RING_BACKWARD,
			};
	}
	return expander;
}

void expander_free(struct expander *expander)
{
	if (!expander)
		return;

	if (expander->batch)
		message_debug("%" PRIu64 " compact samples stood alone, in a snapshot or inside another",
			      expander->alone);
	for (u32 i = 0; i < expander->nr_events; i++)
		g_free(expander->events[i].slots);
	g_free(expander->batch);
	g_free(expander);
}
