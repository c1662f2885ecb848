// SPDX-License-Identifier: GPL-2.0
#include "pipeline/loss.h"

static void decode_loss(struct decoder *decoder, u32 type, const struct trailer *trailer, u64 lost)
{
	const struct {
		struct perf_event_header header;
		u64 words[2];
	} record = { { .type = type }, { type == PERF_RECORD_LOST ? trailer->id : lost, lost } };
	g_autoptr(GByteArray) out = g_byte_array_new();

	record_append(out, decoder->sample_type, &record,
		      sizeof(record) - (type == PERF_RECORD_LOST ? 0 : sizeof(u64)), NULL, trailer);
	decoder_take(decoder, trailer->cpu, out->data, out->len, NULL);
}

/* The first that writes to @ring, which is the tracking event only if no other does. */
static struct totals *totals_for_ring(struct counters *counters, u32 ring, bool *takes_samples)
{
	for (u32 i = 0; i < counters->len; i++) {
		const struct counter *counter = &counters->all[i];
		const struct event *event = counter->event;

		if (!counter->open || event->is_compact ||
		    event->attr.write_backward != ring / PERFNET_MAX_CPUS)
			continue;
		*takes_samples = event->role != EVENT_TRACKING;
		for (u32 n = 0; n < counter->cpus->len; n++) {
			if (g_array_index(counter->cpus, u32, n) == ring % PERFNET_MAX_CPUS)
				return &counter->totals[n];
		}
	}
	return NULL;
}

bool loss_add_rings(struct decoder *decoder, struct counters *counters, bool *is_exact,
		    GError **error)
{
	g_autoptr(GByteArray) reply = link_call(counters->target->link, PERFNET_LOSSES, NULL, 0,
						error);
	struct perfnet_ring_loss loss;

	if (!reply)
		return false;

	for (struct perfnet_reader in = reader_of(reply); perfnet_get(&in, &loss, sizeof(loss));) {
		u32 ring = le32toh(loss.ring);
		bool is_forward = ring < counters->target->nr_cpus, takes_samples = false;
		struct totals *totals = totals_for_ring(counters, ring, &takes_samples);
		u64 lost = is_forward ? decoder->lost_in_perfs[ring] : le64toh(loss.lost);

		if (le32toh(loss.flags) & PERFNET_LOSS_INEXACT)
			*is_exact = false;
		if (!totals)
			continue;
		totals->lost += lost;
		if (is_forward && takes_samples && totals->lost > totals->lost_written)
			decoder->stats.is_mixed = true;
	}
	return true;
}

void loss_write(struct decoder *decoder, const struct counters *counters, u64 time, bool last)
{
	struct trailer trailer = { .pid = UINT32_MAX, .tid = UINT32_MAX, .time = time };
	u32 i, n, nr_cpus = counters->target->nr_cpus;
	u64 *by_cpu = g_new0(u64, nr_cpus);
	u64 *ids = g_new0(u64, nr_cpus);

	for (i = 0; i < counters->len; i++) {
		const struct counter *counter = &counters->all[i];

		for (n = 0; counter->open && n < counter_nr_cpus(counter); n++) {
			struct totals *totals = &counter->totals[n];
			u64 lost = totals->lost - totals->lost_written;

			trailer.cpu = g_array_index(counter->cpus, u32, n);
			trailer.id = counter->cpu_ids[n];
			if (trailer.cpu >= nr_cpus || !totals->lost)
				continue;

			totals->lost_written = totals->lost;
			by_cpu[trailer.cpu] += totals->lost;
			ids[trailer.cpu] = ids[trailer.cpu] ?: trailer.id;
			if (counter->event->role == EVENT_TRACKING) {
				decoder->stats.lost_tracking += lost;
			} else if (lost) {
				decoder->stats.lost_to_rings += lost;
				decode_loss(decoder, PERF_RECORD_LOST_SAMPLES, &trailer, lost);
			}
		}
	}

	for (n = 0; last && n < nr_cpus; n++) {
		trailer.cpu = n;
		trailer.id = ids[n];
		if (by_cpu[n] > decoder->lost_on_cpu[n])
			decode_loss(decoder, PERF_RECORD_LOST, &trailer,
				    by_cpu[n] - decoder->lost_on_cpu[n]);
	}
	decoder->stats.lost_in_rings = 0;
	g_free(by_cpu);
	g_free(ids);
}
