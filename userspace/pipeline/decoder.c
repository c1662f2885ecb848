// SPDX-License-Identifier: GPL-2.0
/*
 * Nearly all records are samples that need no change. The decoder only reads
 * those, and gives each unbroken run of them to the consumer from where it lies.
 * A record that the tracker copies ends the run.
 */
#include "data/marker.h"
#include "pipeline/decoder.h"
#include "util/message.h"

/* The consumer writes this much of a run while the rest of it is being checked. */
#define SLICE	(64 << 10)

/* Addresses in the first page are left out, so that none is taken for EVERY_ADDRESS. */
#define FIRST_PAGE	4096

#define FEEDBACK_WINDOW	(4 << 20)

enum verdict { MALFORMED, WRITE, TAKEN };

/* A reference-counted box, shared by all the ids of an event. */
struct known_event {
	const struct event *event;
	struct perf_event_attr attr;	/* as it was before any stage changed it */
	bool ordered;			/* see consumer_claim() */
	bool plain;			/* neither that, nor a trigger, nor the marker */
};

static const struct known_event *decoder_lookup(struct decoder *decoder, u64 id)
{
	if (id != decoder->last_id) {
		decoder->last_id = id;
		decoder->last_event = g_hash_table_lookup(decoder->by_id, &id);
	}
	return decoder->last_event;
}

const struct event *decoder_event(struct decoder *decoder, u64 id)
{
	const struct known_event *known = decoder_lookup(decoder, id);

	return known ? known->event : NULL;
}

static void take_jit_marker(struct decoder *decoder, const struct sample *sample, u64 id)
{
	const struct trailer trailer = { sample->pid, sample->tid, sample->time, sample->cpu, id };
	g_autofree char *name = NULL;
	struct perfnet_marker_jit code;
	struct marker marker;

	if (marker_parse(sample, &marker))
		name = marker_jit(&marker, &code);
	if (name)
		tracker_name_code(decoder->tracker, &trailer, code.address, code.size, name);
}

/* Branches and data addresses come with no CPU mode. */
static void touch_address(struct decoder *decoder, const struct sample *sample, u64 address)
{
	if (kernel_has_address(decoder->kernel, address))
		kernel_touch(decoder->kernel, address, sample->time, 0);
	else if (address >= FIRST_PAGE)
		order_add_caller(decoder->touches, sample->time, sample->pid, address);
}

static void touch_chain(struct decoder *decoder, const struct sample *sample)
{
	u64 i, context = 0;

	for (i = 0; i < sample->chain_len && context != PERF_CONTEXT_USER; i++) {
		u64 address = load_u64(sample->chain + i * sizeof(u64));

		if (address >= PERF_CONTEXT_MAX)
			context = address;
		else if (context == PERF_CONTEXT_KERNEL)
			kernel_touch(decoder->kernel, address, sample->time, 0);
	}
	if (context == PERF_CONTEXT_USER)
		chain_stats_add_by_fp(&decoder->stats.chains, sample->chain_len - i);
	order_add_callers(decoder->touches, sample);
}

/* A sample touches every address that a reader will want a name for. */
static void touch_sample(struct decoder *decoder, const struct sample *sample, u16 mode,
			 const struct known_event *known)
{
	u64 i;

	if (mode == PERF_RECORD_MISC_KERNEL)
		kernel_touch(decoder->kernel, sample->ip, sample->time, 1);
	else if (mode == PERF_RECORD_MISC_USER && sample->ip >= FIRST_PAGE)
		order_add_touch(decoder->touches, sample->time, sample->pid, sample->ip, 1);

	if (sample->chain_len)
		touch_chain(decoder, sample);
	for (i = 0; i < 2 * sample->nr_branches; i++)
		touch_address(decoder, sample, sample_branch_end(sample, i));
	if (sample->address && !kernel_has_address(decoder->kernel, sample->address))
		touch_address(decoder, sample, sample->address);
	if (known->attr.sample_type & PERF_SAMPLE_STACK_USER && !known->event->unwinds)
		order_add_touch(decoder->touches, sample->time, sample->pid, EVERY_ADDRESS, 0);
}

static enum verdict write_or_queue(struct decoder *decoder, const struct known_event *known,
				   const u8 *record, size_t len)
{
	if (!known->ordered)
		return WRITE;
	tracker_queue(decoder->tracker, known->event, record, len);
	return TAKEN;
}

static enum verdict decode_sample(struct decoder *decoder, const u8 *record,
				  struct perf_event_header header)
{
	const struct known_event *known = header.size >= SAMPLE_START_SIZE ?
					  decoder_lookup(decoder, sample_id(record)) : NULL;
	struct sample sample;

	if (!known || !sample_parse(&known->attr, record, header.size, &sample))
		return MALFORMED;

	decoder->newest = MAX(decoder->newest, sample.time);
	/* It comes from any task, and will not be in the output. */
	if (known->event->wait_role == WAIT_WAKEUP)
		return write_or_queue(decoder, known, record, header.size);

	decoder->stats.samples++;
	contents_add_sample(&decoder->stats.contents, sample.time);
	if (sample.tid == decoder->sender && known->attr.type == PERF_TYPE_TRACEPOINT &&
	    !known->event->wait_role)
		decoder->own_bytes += header.size;

	/* Under -p the target samples only followed processes, which makes up for a lost FORK. */
	if (sample.pid != decoder->last_pid) {
		decoder->last_pid = sample.pid;
		tracker_follow(decoder->tracker, sample.pid);
	}
	if (decoder->touches)
		touch_sample(decoder, &sample, header.misc & PERF_RECORD_MISC_CPUMODE_MASK, known);
	if (known->plain)
		return WRITE;

	decoder->stats.triggered |= known->event->is_trigger;
	if (known->event->role == EVENT_MARKER) {
		decoder->stats.contents.has_markers = true;
		if (decoder->touches)
			take_jit_marker(decoder, &sample, sample_id(record));
	}
	return write_or_queue(decoder, known, record, header.size);
}

static enum verdict decode_ksymbol(struct decoder *decoder, const u8 *record, size_t len)
{
	g_autoptr(GByteArray) out = g_byte_array_new();

	if (!ksymbols_take(&decoder->kernel->ksymbols, record, len, out, decoder->sample_type))
		return MALFORMED;
	append(out, record, len);
	tracker_take_kernel_records(decoder->tracker, out);
	return TAKEN;
}

/* Its path must be made safe to print, which a sideband record's is. */
static enum verdict decode_cgroup(struct decoder *decoder, const u8 *record, size_t len)
{
	size_t start = sizeof(struct cgroup_record), end = len - trailer_size(decoder->sample_type);
	g_autoptr(GByteArray) out = g_byte_array_new();

	if (end <= start || !memchr(record + start, '\0', end - start))
		return MALFORMED;
	tracker_take_kernel_records(decoder->tracker, g_byte_array_append(out, record, len));
	return TAKEN;
}

/* See struct perfnet_ring_loss. */
static enum verdict decode_bare(struct decoder *decoder, u32 ring, const u8 *record,
				struct perf_event_header header)
{
	if (header.type == PERF_RECORD_LOST && header.size == PERFNET_BARE_RECORD &&
	    ring < decoder->nr_cpus)
		decoder->lost_in_perfs[ring] += load_u64(record + 2 * sizeof(u64));
	return header.size ? TAKEN : MALFORMED;
}

static enum verdict decode_other(struct decoder *decoder, u32 ring, const u8 *record,
				 struct perf_event_header header)
{
	u32 cpu = ring % PERFNET_MAX_CPUS;
	size_t least = sizeof(header) + trailer_size(decoder->sample_type);
	const u8 *body = record + sizeof(header);
	const struct known_event *known;
	struct trailer trailer;

	/* perf's own types would let a target rewrite the header of a pipe. */
	if (header.size < least || !header.type || header.type >= RECORD_ATTR)
		return MALFORMED;

	trailer_parse(decoder->sample_type, record, header.size, &trailer);
	known = decoder_lookup(decoder, trailer.id);
	if (!known)
		return MALFORMED;
	decoder->stats.contents.has_markers |= known->event->role == EVENT_MARKER;
	decoder->newest = MAX(decoder->newest, trailer.time);

	if (tracker_takes(decoder->tracker, header.type)) {
		decoder->task_bytes += header.size;
		return tracker_take(decoder->tracker, known->ordered ? known->event : NULL, record,
				    header.size) ? TAKEN : MALFORMED;
	}
	if (header.type == PERF_RECORD_KSYMBOL && decoder->kernel)
		return decode_ksymbol(decoder, record, header.size);
	if (header.type == PERF_RECORD_CGROUP)
		return decode_cgroup(decoder, record, header.size);

	if (header.type == PERF_RECORD_LOST) {
		if (header.size != least + 2 * sizeof(u64) || cpu >= decoder->nr_cpus)
			return MALFORMED;
		decoder->lost_on_cpu[cpu] += load_u64(body + sizeof(u64));
		decoder->stats.lost_in_rings += load_u64(body + sizeof(u64));
		if (ring == cpu && decoder->lost_in_perfs)
			decoder->lost_in_perfs[cpu] += load_u64(body + sizeof(u64));
		decoder->saw_loss = true;
	} else if (header.type == PERF_RECORD_LOST_SAMPLES) {
		if (header.size != least + sizeof(u64))
			return MALFORMED;
		decoder->stats.lost += load_u64(body);
	}
	decoder->stats.throttles += header.type == PERF_RECORD_THROTTLE;
	return write_or_queue(decoder, known, record, header.size);
}

static void write_run(struct consumer *consumer, const u8 *start, const u8 *end)
{
	if (start != end)
		consumer->ops->write(consumer, start, end - start);
}

/* Where sending a sample causes more than one, the sender's own soon fill the stream. */
static void watch_feedback(struct decoder *decoder, size_t len)
{
	decoder->window += len;
	if (!decoder->sender || decoder->window < FEEDBACK_WINDOW)
		return;

	if (decoder->own_bytes > decoder->window / 2) {
		message_warn("the recording feeds on itself: %u%% of its latest data is from %s",
			     (unsigned int)(100 * decoder->own_bytes / decoder->window),
			     "perfnet's own thread; add --exclude-perf after -e, or use -p");
		decoder->sender = 0;
	}
	decoder->window = 0;
	decoder->own_bytes = 0;
}

ssize_t decoder_take(struct decoder *decoder, u32 ring, const u8 *bytes, size_t len,
		     GError **error)
{
	const u8 *run = bytes, *next = bytes, *end = bytes + len;
	bool deferring = tracker_is_deferring(decoder->tracker);
	struct consumer *consumer = decoder->consumer;
	bool backward = ring / PERFNET_MAX_CPUS & PERFNET_RING_BACKWARD;
	struct perf_event_header header;
	enum verdict verdict = WRITE;

	for (; (size_t)(end - next) >= sizeof(header); next += header.size) {
		__builtin_prefetch(next + 1024);
		memcpy(&header, next, sizeof(header));
		if (header.size > end - next)
			break;

		if (next - run >= SLICE && consumer->ops->write_behind) {
			consumer->ops->write_behind(consumer, run, next - run);
			run = next;
		}
		if (header.size % 8) {
			verdict = MALFORMED;
		} else if (header.size <= PERFNET_BARE_RECORD && decoder->lost_in_perfs) {
			verdict = decode_bare(decoder, ring, next, header);
		} else if (header.type == PERF_RECORD_SAMPLE) {
			verdict = decode_sample(decoder, next, header);
		} else {
			/* The tracker writes too, and the ring's order must be kept. */
			write_run(consumer, run, next);
			run = next;
			verdict = decode_other(decoder, ring, next, header);
			deferring = tracker_is_deferring(decoder->tracker);
		}
		if (verdict == MALFORMED)
			break;

		if (verdict == WRITE && backward) {
			reverser_add(&decoder->reverser, consumer,
				     record_time(decoder->sample_type, next), next, header.size);
		} else if (verdict == WRITE &&
			   !(deferring && tracker_defer(decoder->tracker, next, header.size))) {
			continue;
		}
		write_run(consumer, run, next);
		run = next + header.size;
	}
	write_run(consumer, run, next);
	if (consumer->ops->wait)
		consumer->ops->wait(consumer);
	watch_feedback(decoder, next - bytes);

	if (verdict != MALFORMED)
		return next - bytes;
	fail(error, EPROTO, "the target broke the protocol: a record is malformed");
	return -1;
}

void decoder_end_pass(struct decoder *decoder)
{
	reverser_flush(&decoder->reverser, decoder->consumer);
}

void decoder_add_event(struct decoder *decoder, struct event *event, const GArray *ids)
{
	struct known_event *known = g_rc_box_new(struct known_event);
	guint i;

	known->event = event;
	known->attr = event->attr;
	known->ordered = consumer_claim(decoder->consumer, event) ||
			 event->selector == SELECTOR_HOST;
	known->plain = !known->ordered && !event->is_trigger && event->role != EVENT_MARKER;
	for (i = 0; i < ids->len; i++)
		g_hash_table_insert(decoder->by_id, &g_array_index(ids, u64, i),
				    g_rc_box_acquire(known));
	g_rc_box_release(known);
}

void decoder_init(struct decoder *decoder, struct consumer *consumer, struct tracker *tracker,
		  struct kernel *kernel, u64 sample_type, u32 nr_cpus)
{
	*decoder = (struct decoder) {
		.lost_on_cpu = g_new0(u64, nr_cpus),
		.consumer = consumer,
		.tracker = tracker,
		.touches = kernel && consumer->wants & WANT_MAPS ? tracker_order(tracker) : NULL,
		.kernel = kernel,
		.sample_type = sample_type,
		.nr_cpus = nr_cpus,
		.by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_rc_box_release),
	};
}

void decoder_clear(struct decoder *decoder)
{
	reverser_clear(&decoder->reverser);
	g_clear_pointer(&decoder->by_id, g_hash_table_unref);
	g_free(decoder->lost_on_cpu);
	g_free(decoder->lost_in_perfs);
}
