// SPDX-License-Identifier: GPL-2.0
#include <perfnet/marker.h>

#include "record/stream.h"
#include "trace/marker.h"
#include "trace/printer.h"

/* So much of a run is written while the rest of it is checked. */
#define SLICE	(64 << 10)

/* A jump into it must not pass for EVERY_ADDRESS. */
#define FIRST_PAGE	4096

enum verdict { MALFORMED, WRITE, TAKEN };

const struct counter *stream_counter(struct stream *stream, u64 id)
{
	if (id != stream->last_id) {
		stream->last_id = id;
		stream->last_counter = g_hash_table_lookup(stream->by_id, &id);
	}
	return stream->last_counter;
}

void stream_will_write(struct stream *stream, const struct counter *counter)
{
	if (counter->event->role == EVENT_MARKER) {
		stream->tally.contents.has_markers = true;
		tracker_announce_markers(&stream->tracker);
	}
}

static void take_marker(struct stream *stream, const struct sample *sample, u64 id)
{
	const struct trailer trailer = { sample->pid, sample->tid, sample->time, sample->cpu, id };
	g_autofree char *name = NULL;
	struct perfnet_marker_jit code;
	struct marker marker;

	if (marker_parse(sample, &marker))
		name = marker_jit(&marker, &code);
	if (name)
		tracker_name_code(&stream->tracker, &trailer, code.address, code.size, name);
}

/* Where nothing else says whose an address is, its top bit does. */
static void touch_address(struct stream *stream, const struct sample *sample, u64 address)
{
	if (address >> 63)
		kernel_touch(stream->kernel, address, sample->time, 0);
	else if (address >= FIRST_PAGE)
		order_add_caller(&stream->tracker.order, sample->time, sample->pid, address);
}

static void touch_chain(struct stream *stream, const struct sample *sample)
{
	u64 i, context = 0;

	for (i = 0; i < sample->chain_len && context != PERF_CONTEXT_USER; i++) {
		u64 address = load_u64(sample->chain + i * sizeof(u64));

		if (address >= PERF_CONTEXT_MAX)
			context = address;
		else if (context == PERF_CONTEXT_KERNEL)
			kernel_touch(stream->kernel, address, sample->time, 0);
	}
	order_add_callers(&stream->tracker.order, sample);
}

/* Notes every address that perf will look for a name for. */
static void touch(struct stream *stream, const struct sample *sample, u16 mode,
		  const struct perf_event_attr *attr)
{
	struct order *order = &stream->tracker.order;
	u64 i;

	if (mode == PERF_RECORD_MISC_KERNEL)
		kernel_touch(stream->kernel, sample->ip, sample->time, 1);
	else if (mode == PERF_RECORD_MISC_USER && sample->ip >= FIRST_PAGE)
		order_add_touch(order, sample->time, sample->pid, sample->ip, 1);

	if (sample->chain_len)
		touch_chain(stream, sample);
	for (i = 0; i < 2 * sample->nr_branches; i++)
		touch_address(stream, sample, sample_branch_end(sample, i));
	if (sample->address && !(sample->address >> 63))
		touch_address(stream, sample, sample->address);
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		order_add_touch(order, sample->time, sample->pid, EVERY_ADDRESS, 0);
}

static enum verdict take_sample(struct stream *stream, const u8 *record,
				struct perf_event_header header)
{
	const struct counter *counter = header.size >= SAMPLE_START_SIZE ?
					stream_counter(stream, sample_id(record)) : NULL;
	struct tracker *tracker = &stream->tracker;
	const struct event *event;
	struct sample sample;

	if (!counter || !sample_parse(&counter->event->attr, record, header.size, &sample))
		return MALFORMED;

	event = counter->event;
	stream->tally.samples++;
	stream->newest = MAX(stream->newest, sample.time);
	stream->triggered |= event->is_trigger;

	/* The target samples members only, which makes up for a lost FORK. */
	if (tracker->members && sample.pid != stream->last_pid) {
		stream->last_pid = sample.pid;
		members_admit(tracker->members, sample.pid);
	}
	if (tracker->printer) {
		tracker_keep(tracker, sample.time, record, header.size, event);
		return TAKEN;
	}

	contents_add_sample(&stream->tally.contents, sample.time);
	touch(stream, &sample, header.misc & PERF_RECORD_MISC_CPUMODE_MASK, &event->attr);
	if (event->role == EVENT_MARKER) {
		stream_will_write(stream, counter);
		take_marker(stream, &sample, sample_id(record));
	}
	return WRITE;
}

static enum verdict take_loss(struct stream *stream, u32 ring, const u8 *record, size_t len,
			      u64 time)
{
	u32 cpu = ring % PERFNET_MAX_CPUS;
	u64 lost = load_u64(record + sizeof(struct perf_event_header) + sizeof(u64));

	if (cpu >= stream->counters->target->nr_cpus)
		return MALFORMED;

	stream->lost_written[cpu] += lost;
	stream->lost_unsettled += lost;
	stream->saw_loss = true;
	if (stream->tracker.printer)
		tracker_keep(&stream->tracker, time, record, len, NULL);
	return WRITE;
}

/* A file that is being begun needs it as much as the present one. */
static enum verdict take_ksymbol(struct stream *stream, const u8 *record, size_t len)
{
	g_autoptr(GByteArray) out = g_byte_array_new();

	if (!ksymbols_take(&stream->kernel->ksymbols, record, len, out,
			   stream->tracker.sample_type))
		return MALFORMED;
	append(out, record, len);
	tracker_write(&stream->tracker, out);
	return TAKEN;
}

static enum verdict take_other(struct stream *stream, u32 ring, const u8 *record,
			       struct perf_event_header header)
{
	struct tracker *tracker = &stream->tracker;
	size_t least = sizeof(header) + trailer_size(tracker->sample_type);
	struct trailer trailer;

	/* perf's own types would let a target rewrite the header of a pipe. */
	if (header.size < least || !header.type || header.type >= RECORD_ATTR)
		return MALFORMED;

	trailer_parse(tracker->sample_type, record, header.size, &trailer);
	if (!stream_counter(stream, trailer.id))
		return MALFORMED;
	stream_will_write(stream, stream_counter(stream, trailer.id));
	stream->newest = MAX(stream->newest, trailer.time);

	switch (header.type) {
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (!tracker->members)
			return WRITE;
		/* fall through */
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
	case PERF_RECORD_COMM:
	case PERF_RECORD_MMAP2:
		return tracker_take(tracker, record, header.size) ? TAKEN : MALFORMED;
	case PERF_RECORD_KSYMBOL:
		return take_ksymbol(stream, record, header.size);
	case PERF_RECORD_LOST:
		if (header.size != least + 2 * sizeof(u64))
			return MALFORMED;
		return take_loss(stream, ring, record, header.size, trailer.time);
	case PERF_RECORD_LOST_SAMPLES:	/* dropped by the hardware */
		if (header.size != least + sizeof(u64))
			return MALFORMED;
		stream->tally.lost += load_u64(record + sizeof(header));
		return WRITE;
	default:
		return WRITE;
	}
}

static void write_run(struct stream *stream, const u8 *start, const u8 *end)
{
	if (start != end && stream->tracker.output)
		output_write(stream->tracker.output, start, end - start);
}

/* A run ends before a record that the tracker takes. */
static enum verdict defer(struct stream *stream, const u8 *run, const u8 *record, size_t len)
{
	if (!tracker_defer(&stream->tracker, record, len))
		return WRITE;
	write_run(stream, run, record);
	return TAKEN;
}

static void hold_backward(struct stream *stream, const u8 *record, struct perf_event_header header)
{
	ties_add(&stream->ties, stream->tracker.output,
		 record_time(stream->tracker.sample_type, record), record, header.size);
}

static ssize_t take_data(struct sink *sink, u32 ring, const u8 *bytes, size_t len, GError **error)
{
	struct stream *stream = (struct stream *)sink;
	struct output *output = stream->tracker.output;
	const u8 *run = bytes, *next = bytes, *end = bytes + len;
	bool backward = ring >= PERFNET_MAX_CPUS && output;
	struct perf_event_header header;
	enum verdict verdict = WRITE;

	for (; (size_t)(end - next) >= sizeof(header); next += header.size) {
		__builtin_prefetch(next + 1024);
		memcpy(&header, next, sizeof(header));
		if (header.size > end - next)
			break;

		if (next - run >= SLICE && output) {
			output_write_behind(output, run, next - run);
			run = next;
		}
		if (header.size % 8) {
			verdict = MALFORMED;
		} else if (header.type == PERF_RECORD_SAMPLE) {
			verdict = take_sample(stream, next, header);
		} else {
			/* The tracker writes too, and a ring's order is kept. */
			write_run(stream, run, next);
			run = next;
			verdict = take_other(stream, ring, next, header);
		}
		if (verdict == MALFORMED)
			break;
		if (backward && verdict == WRITE)
			hold_backward(stream, next, header);
		else if (stream->tracker.waiting.length && verdict == WRITE)
			verdict = defer(stream, run, next, header.size);
		if (backward || verdict == TAKEN)
			run = next + header.size;
	}
	write_run(stream, run, next);
	if (output)
		output_wait(output);

	stream->mid_pass = true;
	stream->bytes += next - bytes;
	if (next != bytes)
		stream->rounds_owed = 2;
	if (verdict != MALFORMED)
		return next - bytes;
	fail(error, EPROTO, "the target broke the protocol: a record is malformed");
	return -1;
}

static bool sync_outputs(struct sink *sink, GError **error)
{
	const struct tracker *tracker = &((struct stream *)sink)->tracker;

	return (!tracker->output || output_sync(tracker->output, error)) &&
	       (!tracker->next || output_sync(tracker->next, error));
}

const struct counter *stream_tracking(const struct stream *stream)
{
	return &stream->counters->all[stream->counters->len - 1];
}

struct stream *stream_new(struct counters *counters, struct files *files, struct kernel *kernel)
{
	struct stream *stream = g_new0(struct stream, 1);
	const struct counter *tracking;
	size_t places = 0;
	guint i, n;

	stream->sink = (struct sink) { take_data, rounds_pass, sync_outputs, 0 };
	stream->counters = counters;
	stream->kernel = kernel;
	stream->by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
	for (i = 0; i < counters->len; i++) {
		struct counter *counter = &counters->all[i];

		for (n = 0; n < counter->ids->len; n++)
			g_hash_table_insert(stream->by_id, &g_array_index(counter->ids, u64, n),
					    counter);
		places += counter_places(counter);
	}
	stream->lost_written = g_new0(u64, counters->target->nr_cpus);
	stream->lost_tallied = g_new0(u64, places);

	tracking = stream_tracking(stream);
	tracker_init(&stream->tracker, files, tracking->event->attr.sample_type,
		     tracking->cpu_ids[0]);
	return stream;
}

void stream_free(struct stream *stream)
{
	if (!stream)
		return;

	tracker_clear(&stream->tracker);
	ties_clear(&stream->ties);
	g_hash_table_unref(stream->by_id);
	g_free(stream->lost_written);
	g_free(stream->lost_tallied);
	g_free(stream);
}
