// SPDX-License-Identifier: GPL-2.0
#include "core/event.h"
#include "core/event_set.h"

static int perfnet_get_range(struct perfnet_request *req, u32 *first, u32 *end)
{
	*first = perfnet_get_le32(&req->in);
	*end = *first + perfnet_get_le32(&req->in);
	return *end < *first || *end > req->rec->events.len ? perfnet_request_malformed(req) : 0;
}

static void perfnet_event_ioctl(const struct perfnet_event *event, unsigned int command)
{
	u32 n;

	for (n = 0; n < event->nr_cpus; n++)
		perfnet_slots_ioctl(event, n, command);
}

static bool perfnet_events_have_run(const struct perfnet_recording *rec)
{
	struct perfnet_event *event;
	u32 i;

	perfnet_array_for_each(&rec->events, i, event) {
		if (event->has_run)
			return true;
	}
	return false;
}

int perfnet_serve_enable(struct perfnet_request *req)
{
	struct perfnet_recording *rec = req->rec;
	u32 i, n, end;
	int err = perfnet_get_range(req, &i, &end);

	if (!err && !rec->stopped && perfnet_os.add_new_threads && !perfnet_events_have_run(rec))
		err = perfnet_os.add_new_threads(req);
	if (err || rec->stopped)
		return err;

	/* After a pause, members are off too. They go first, so that a group starts as one. */
	for (n = i; n < end; n++) {
		const struct perfnet_event *event = rec->events.items[n];

		if (event->leader && event->has_run)
			perfnet_event_ioctl(event, PERF_EVENT_IOC_ENABLE);
	}

	rec->sampling = rec->stream.pages[0];
	for (; i < end; i++) {
		struct perfnet_event *event = rec->events.items[i];

		event->enabled = true;
		event->has_run = true;
		perfnet_event_ioctl(event, PERF_EVENT_IOC_ENABLE);
	}
	if (perfnet_os.switch_new_threads)
		perfnet_os.switch_new_threads(rec);
	return 0;
}

int perfnet_serve_disable(struct perfnet_request *req)
{
	u32 i, end;
	int err = perfnet_get_range(req, &i, &end);

	for (; !err && i < end; i++) {
		struct perfnet_event *event = req->rec->events.items[i];

		event->enabled = false;
		perfnet_event_ioctl(event, PERF_EVENT_IOC_DISABLE);
	}
	if (!err && !req->rec->stopped && perfnet_os.switch_new_threads)
		perfnet_os.switch_new_threads(req->rec);
	return err;
}

int perfnet_serve_counts(struct perfnet_request *req)
{
	u32 i, n, end;
	int err = perfnet_get_range(req, &i, &end);

	for (; !err && i < end; i++) {
		const struct perfnet_event *event = req->rec->events.items[i];

		for (n = 0; n < event->nr_cpus; n++) {
			struct perfnet_totals totals = perfnet_slots_read(event, n);

			perfnet_put_le64(&req->out, totals.value);
			perfnet_put_le64(&req->out, totals.enabled);
			perfnet_put_le64(&req->out, totals.running);
			perfnet_put_le64(&req->out,
					 totals.lost + perfnet_slots_lost_by_writer(event, n));
		}
	}
	return err;
}

static void perfnet_put_thread_counts(const struct perfnet_event *event, struct perfnet_buffer *out)
{
	u32 n;

	for (n = 0; n < event->nr_cpus * event->nr_tids && !out->error; n++) {
		struct perfnet_totals totals = {};
		struct perfnet_thread_count count;

		if (!event->slots[n].file)
			continue;
		perfnet_os_perf_read(event->slots[n].file, &totals);
		count = (struct perfnet_thread_count) {
			.index = cpu_to_le32(event->index),
			.tid = cpu_to_le32(event->tids[n % event->nr_tids]),
			.value = cpu_to_le64(totals.value),
			.enabled = cpu_to_le64(totals.enabled),
			.running = cpu_to_le64(totals.running),
		};
		perfnet_put(out, &count, sizeof(count));
		cond_resched();
	}
}

int perfnet_serve_thread_counts(struct perfnet_request *req)
{
	u32 i, end;
	int err = perfnet_get_range(req, &i, &end);

	for (; !err && i < end; i++)
		perfnet_put_thread_counts(req->rec->events.items[i], &req->out);
	return err;
}

void perfnet_events_disable(struct perfnet_recording *rec)
{
	struct perfnet_event *event;
	u32 i;

	perfnet_array_for_each(&rec->events, i, event)
		perfnet_event_ioctl(event, PERF_EVENT_IOC_DISABLE);

	/* A task record may be half written on another CPU. */
	if (rec->stream.rings.len)
		perfnet_os_synchronize(false);
}

void perfnet_events_unhook(struct perfnet_recording *rec)
{
	struct perfnet_event *event;
	bool hooked = false;
	u32 i, n;

	perfnet_array_for_each(&rec->events, i, event) {
		for (n = 0; n < event->nr_cpus; n++)
			hooked |= perfnet_slots_unhook(event, n);
	}
	if (hooked)
		perfnet_os_synchronize(false);
}

/*
 * A group's members go before its leader. Closing a tracepoint's last slot takes a
 * grace period, so all other slots go first, and their memory is back at once.
 */
void perfnet_events_free(struct perfnet_recording *rec)
{
	u32 i;

	for (i = rec->events.len; i--;)
		perfnet_event_close_all_but_one(rec->events.items[i]);
	while (rec->events.len)
		perfnet_event_free(rec->events.items[--rec->events.len]);
	perfnet_array_free(&rec->events);
}

void perfnet_events_set_wakeups(struct perfnet_recording *rec, bool on)
{
	struct perfnet_event *event;
	u32 i, n;

	perfnet_array_for_each(&rec->events, i, event) {
		u32 every = event->attr.wakeup_events;

		for (n = 0; every && event->tids[0] < 0 && n < event->nr_cpus; n++) {
			if (event->slots[n].file)
				perfnet_os.set_wakeup_events(event->slots[n].file, on ? every : 0);
		}
	}
}

u64 perfnet_events_lost(struct perfnet_recording *rec)
{
	struct perfnet_event *event;
	u64 lost = 0;
	u32 i, n;

	lockdep_assert_held(&rec->lock);
	perfnet_array_for_each(&rec->events, i, event) {
		for (n = 0; n < event->nr_cpus; n++)
			lost += event->cpus[n].past.lost + perfnet_slots_lost_by_writer(event, n);
		for (n = 0; n < event->nr_cpus * event->nr_tids; n++) {
			if (event->slots[n].file)
				lost += perfnet_os_perf_lost(event->slots[n].file);
		}
	}
	return lost;
}
