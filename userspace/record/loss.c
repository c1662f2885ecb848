// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel writes a LOST record only ahead of a later record, and it lumps
 * all events together. Each event's own count is exact, to the last event.
 */
#include "record/stream.h"

static void write_loss(struct stream *stream, u32 type, u32 cpu, u64 id, u64 lost)
{
	/* A walk or a module may have been later than the last record from a ring. */
	u64 time = MAX(stream->newest, MAX(stream->pass_time, stream->tracker.newest));
	const struct trailer trailer = { UINT32_MAX, UINT32_MAX, time, cpu, id };
	const struct {
		struct perf_event_header header;
		u64 words[2];
	} record = { { .type = type }, { type == PERF_RECORD_LOST ? id : lost, lost } };
	g_autoptr(GByteArray) out = g_byte_array_new();
	struct tracker *tracker = &stream->tracker;

	record_append(out, tracker->sample_type, &record,
		      sizeof(record) - (type == PERF_RECORD_LOST ? 0 : sizeof(u64)), NULL,
		      &trailer);
	if (tracker->output)
		output_write(tracker->output, out->data, out->len);
	else if (type == PERF_RECORD_LOST)
		tracker_keep(tracker, time, out->data, out->len, NULL);
}

bool stream_account(struct stream *stream, bool last, GError **error)
{
	struct counters *counters = stream->counters;
	u32 nr_cpus = counters->target->nr_cpus;
	u64 *tallied = stream->lost_tallied;
	u64 *by_cpu, *ids;
	u32 i, n;

	if (!counters_read(counters, 0, counters->len, error))
		return false;

	by_cpu = g_new0(u64, nr_cpus);
	ids = g_new0(u64, nr_cpus);
	for (i = 0; i < counters->len; i++) {
		const struct counter *counter = &counters->all[i];

		for (n = 0; n < counter_places(counter); n++, tallied++) {
			u32 cpu = counter->open ? g_array_index(counter->cpus, u32, n) : nr_cpus;
			u64 lost = counter->totals[n].lost - *tallied;

			if (cpu >= nr_cpus)
				continue;
			*tallied += lost;
			by_cpu[cpu] += *tallied;
			if (*tallied && !ids[cpu]) {
				ids[cpu] = counter->cpu_ids[n];
				stream_will_write(stream, counter);
			}

			if (counter->event->role == EVENT_TRACKING) {
				stream->tally.lost_tracking += lost;
			} else if (lost) {
				stream->tally.lost += lost;
				stream_will_write(stream, counter);
				write_loss(stream, PERF_RECORD_LOST_SAMPLES, cpu,
					   counter->cpu_ids[n], lost);
			}
		}
	}

	/* Before the end, the ring will still tell the rest by itself. */
	for (n = 0; last && n < nr_cpus; n++) {
		if (by_cpu[n] > stream->lost_written[n])
			write_loss(stream, PERF_RECORD_LOST, n, ids[n],
				   by_cpu[n] - stream->lost_written[n]);
	}
	stream->lost_unsettled = 0;
	g_free(by_cpu);
	g_free(ids);
	return true;
}
