// SPDX-License-Identifier: GPL-2.0
#include <perfnet/marker.h>

#include "record/stream.h"
#include "trace/marker.h"
#include "trace/printer.h"

/* So much of a run is written while the rest of it is checked. */
#define SLICE	(64 << 10)

enum verdict { MALFORMED, WRITE, TAKEN };

static const struct counter *counter_for(struct stream *stream, u64 id)
{
	if (id != stream->last_id) {
		stream->last_id = id;
		stream->last_counter = g_hash_table_lookup(stream->by_id, &id);
	}
	return stream->last_counter;
}

static void take_marker(struct stream *stream, const struct sample *sample, u64 id)
{
	const struct trailer trailer = { sample->pid, sample->tid, sample->time, sample->cpu, id };
	g_autofree char *name = NULL;
	struct perfnet_marker_jit code;
	struct marker marker;

	tracker_announce_markers(&stream->tracker);
	if (marker_parse(sample, &marker))
		name = marker_jit(&marker, &code);
	if (name)
		tracker_name_code(&stream->tracker, &trailer, code.address, code.size, name);
}

static enum verdict take_sample(struct stream *stream, const u8 *record,
				struct perf_event_header header)
{
	const struct counter *counter = header.size >= SAMPLE_START_SIZE ?
					counter_for(stream, sample_id(record)) : NULL;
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

	/* A jump to the first page must not pass for EVERY_ADDRESS. */
	if ((header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER &&
	    sample.ip >= 4096)
		order_add_touch(&tracker->order, sample.time, sample.pid, sample.ip, 1);
	if (sample.chain_len)
		order_add_callers(&tracker->order, &sample);
	if (event->attr.sample_type & PERF_SAMPLE_STACK_USER)
		order_add_touch(&tracker->order, sample.time, sample.pid, EVERY_ADDRESS, 0);
	if (event->role == EVENT_MARKER)
		take_marker(stream, &sample, sample_id(record));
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
	if (!counter_for(stream, trailer.id))
		return MALFORMED;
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

static void hold_backward(struct stream *stream, const u8 *record, struct perf_event_header header)
{
	struct trailer trailer;

	if (header.type == PERF_RECORD_SAMPLE)
		trailer.time = load_u64(record + offsetof(struct sample_start, time));
	else
		trailer_parse(stream->tracker.sample_type, record, header.size, &trailer);
	ties_add(&stream->ties, stream->tracker.output, trailer.time, record, header.size);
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
		if (backward || verdict == TAKEN)
			run = next + header.size;
	}
	write_run(stream, run, next);
	if (output)
		output_wait(output);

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

	stream->sink = (struct sink) { take_data, rounds_pass, sync_outputs };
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
