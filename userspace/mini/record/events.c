// SPDX-License-Identifier: GPL-2.0
/* What is done to many of a recording's events at once. */
#include "mini/log.h"
#include "mini/record/perf.h"
#include "mini/record/recording.h"

static void ioctl_everywhere(const struct event *event, unsigned long command)
{
	for (u32 n = 0; n < event->nr_places; n++)
		slots_ioctl(event, n, command);
}

int events_enable(struct recording *rec, struct perfnet_request *req)
{
	u32 i, end;
	int err = perfnet_get_range(req, rec->nr_events, &i, &end);

	for (; !err && !rec->stopped && i < end; i++) {
		rec->sampling = rec->stream.begin.ring_pages;
		rec->events[i]->enabled = true;
		ioctl_everywhere(rec->events[i], PERF_EVENT_IOC_ENABLE);
	}
	return err;
}

int events_count(struct recording *rec, struct perfnet_request *req)
{
	u32 i, end;
	int err = perfnet_get_range(req, rec->nr_events, &i, &end);

	for (; !err && i < end; i++) {
		for (u32 n = 0; n < rec->events[i]->nr_places; n++) {
			struct totals totals = slots_read(rec->events[i], n);
			const struct perfnet_count count = {
				htole64(totals.value), htole64(totals.enabled),
				htole64(totals.running), htole64(totals.lost),
			};

			perfnet_put(&req->out, &count, sizeof(count));
		}
	}
	return err;
}

void events_disable(struct recording *rec)
{
	for (u32 i = 0; i < rec->nr_events; i++)
		ioctl_everywhere(rec->events[i], PERF_EVENT_IOC_DISABLE);
	if (rec->stream.first)
		perf_settle();
}

static int place_of(const struct event *event, int cpu)
{
	for (u32 n = 0; n < event->nr_places; n++) {
		if (event->places[n].cpu == cpu)
			return n;
	}
	return -1;
}

/* A CPU's own events die when it goes offline. Those of tasks live on. */
static void close_dead(struct event *event, int n)
{
	if (n < 0 || event->tids[0] > 0)
		return;

	slots_ioctl(event, n, PERF_EVENT_IOC_DISABLE);
	event->places[n].past = slots_read(event, n);
	slots_close(event, n);
}

/* Last first, so that a member goes before its leader, and tracking before sampling. */
void events_replug(struct recording *rec, int cpu)
{
	struct perfnet_request req = {};

	for (u32 i = rec->nr_events; i--;)
		close_dead(rec->events[i], place_of(rec->events[i], cpu));

	for (u32 i = 0; i < rec->nr_events; i++) {
		int n = place_of(rec->events[i], cpu);
		int err = n < 0 ? 0 : slots_open(rec, rec->events[i], n, NULL, &req);

		if (err)
			log_error("event %u cannot be opened on CPU %d, which came online: %s", i,
				  cpu, strerror(-err));
	}

	for (u32 i = rec->nr_events; i--;) {
		int n = place_of(rec->events[i], cpu);

		if (n >= 0 && rec->events[i]->enabled)
			slots_ioctl(rec->events[i], n, PERF_EVENT_IOC_ENABLE);
	}
}

u64 events_lost(const struct recording *rec)
{
	u64 lost = 0;

	for (u32 i = 0; i < rec->nr_events; i++) {
		for (u32 n = 0; n < rec->events[i]->nr_places; n++)
			lost += slots_read(rec->events[i], n).lost;
	}
	return lost;
}
