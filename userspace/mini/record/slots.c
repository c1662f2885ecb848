// SPDX-License-Identifier: GPL-2.0
/* The kernel's events that make up one of the host's on one CPU. */
#include <stdatomic.h>

#include "mini/record/alias.h"
#include "mini/record/perf.h"
#include "mini/record/recording.h"

#define LONGEST_READ	(16 << 10)	/* the kernel's limit for a group */
#define KEEP_UP_EVERY	256

/* For slots that are not open. Far above the kernel's, which count from 1. */
static atomic_uint nr_spare_ids;
#define FIRST_SPARE_ID	(1ULL << 48)

static int attach(struct recording *rec, const struct event *event, int cpu, struct slot *slot,
		  struct perfnet_request *req)
{
	struct ring *ring;
	int err;

	if (*event->filter && ioctl(slot->fd, PERF_EVENT_IOC_SET_FILTER, event->filter))
		return perfnet_refuse(req, -EDOM,
				      "the kernel rejects the filter (%m); check its fields and quotes");
	if (ioctl(slot->fd, PERF_EVENT_IOC_ID, &slot->actual_id))
		return -errno;

	err = stream_ring(&rec->stream, cpu, event->attr.write_backward, req, &ring);
	if (err || !ring)
		return err;

	if (slot->id) {
		const struct alias alias = {
			slot->actual_id, slot->id, event->attr.sample_type, event->attr.read_format,
		};

		perfnet_put(&ring->aliases, &alias, sizeof(alias));
	}
	return ring->aliases.error ?:
	       or_errno(ioctl(slot->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd));
}

static int open_slot(struct recording *rec, const struct event *event, u32 n, u32 t,
		     struct perfnet_request *req)
{
	const struct slot *leader = event->leader ? &event->leader->places[n].slots[t] : NULL;
	struct slot *slot = &event->places[n].slots[t];
	int cpu = event->places[n].cpu;
	pid_t tid = event->tids[t];
	int err;

	/* A task's event can be opened ahead of its CPU, and must be before the task forks. */
	if (cpu >= 0 && !cpus_has(tid > 0 ? &rec->present : &rec->online, cpu))
		return -ENODEV;
	if (leader && leader->fd < 0)
		return leader->error ?: -ENODEV;

	slot->fd = perf_open(&event->attr, tid, cpu, leader ? leader->fd : -1, event->cgroup);
	err = slot->fd < 0 ? slot->fd : attach(rec, event, cpu, slot, req);
	if (err)
		drop_fd(&slot->fd);
	return err;
}

/* A thread may have just ended, and a CPU may be offline. */
static bool is_fatal(const struct event *event, int err)
{
	if (err == -ENOENT || err == -EOPNOTSUPP)
		return !event->partial;
	return err && err != -ESRCH && err != -ENODEV;
}

int slots_open(struct recording *rec, const struct event *event, u32 n,
	       const struct keep_up *keep_up, struct perfnet_request *req)
{
	for (u32 t = 0; t < event->nr_tids; t++) {
		struct slot *slot = &event->places[n].slots[t];
		int err;

		if (slot->fd >= 0 || slot->error == -ESRCH)
			continue;

		slot->error = open_slot(rec, event, n, t, req);
		if (!slot->id)
			slot->id = slot->error ? FIRST_SPARE_ID + nr_spare_ids++ : slot->actual_id;
		if (is_fatal(event, slot->error))
			return slot->error;

		err = keep_up && !((n * event->nr_tids + t + 1) % KEEP_UP_EVERY) ?
		      keep_up->call(keep_up->data) : 0;
		if (err)
			return err;
	}
	return 0;
}

void slots_ioctl(const struct event *event, u32 n, unsigned long command)
{
	for (u32 t = 0; t < event->nr_tids; t++) {
		if (event->places[n].slots[t].fd >= 0)
			ioctl(event->places[n].slots[t].fd, command, 0);
	}
}

static u64 next_if(struct perfnet_reader *in, bool present)
{
	u64 word = 0;

	if (present)
		perfnet_get(in, &word, sizeof(word));
	return word;
}

/* An event whose samples carry counts has the host's read format, which may be a group's. */
static void add_counts(const struct slot *slot, u64 format, struct totals *totals)
{
	u8 bytes[LONGEST_READ];
	long got = read(slot->fd, bytes, sizeof(bytes));
	struct perfnet_reader in = { .next = bytes, .left = MAX(got, 0) };
	bool group = format & PERF_FORMAT_GROUP;
	u64 first = next_if(&in, true);

	totals->enabled += next_if(&in, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
	totals->running += next_if(&in, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	while (!in.failed) {
		u64 value = group ? next_if(&in, true) : first;
		u64 id = next_if(&in, format & PERF_FORMAT_ID);
		u64 lost = next_if(&in, format & PERF_FORMAT_LOST);

		if (!group || !id || id == slot->actual_id) {
			totals->value += value;
			totals->lost += lost;
			break;
		}
	}
}

struct totals slots_read(const struct event *event, u32 n)
{
	struct totals totals = event->places[n].past;

	for (u32 t = 0; t < event->nr_tids; t++) {
		if (event->places[n].slots[t].fd >= 0)
			add_counts(&event->places[n].slots[t], event->attr.read_format, &totals);
	}
	return totals;
}

void slots_close(const struct event *event, u32 n)
{
	for (u32 t = 0; t < event->nr_tids; t++)
		drop_fd(&event->places[n].slots[t].fd);
}
