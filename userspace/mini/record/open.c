// SPDX-License-Identifier: GPL-2.0
/* Checks a host's description of an event, and opens it. */
#include "mini/fetch/meta.h"
#include "mini/files.h"
#include "mini/record/perf.h"
#include "mini/record/recording.h"

void event_free(struct event *event)
{
	for (u32 n = 0; n < event->nr_places; n++)
		slots_close(event, n);
	drop_fd(&event->cgroup);
	free(event->filter);
	free(event->slots);
	free(event->tids);
	free(event);
}

static struct event *allocate(u32 nr_places, u32 nr_tids)
{
	struct event *event = calloc(1, sizeof(*event) + nr_places * sizeof(struct place));

	if (!event)
		return NULL;

	event->cgroup = -1;
	event->tids = calloc(nr_tids, sizeof(*event->tids));
	event->slots = calloc(nr_places * nr_tids, sizeof(*event->slots));
	if (!event->tids || !event->slots) {
		event_free(event);
		return NULL;
	}

	event->nr_places = nr_places;
	event->nr_tids = nr_tids;
	event->tids[0] = -1;
	for (u32 n = 0; n < nr_places; n++)
		event->places[n] = (struct place) { -1, .slots = event->slots + n * nr_tids };
	for (u32 i = 0; i < nr_places * nr_tids; i++)
		event->slots[i].fd = -1;
	return event;
}

static int get_places(const struct recording *rec, struct event *event,
		      const struct perfnet_open *open, struct perfnet_request *req)
{
	for (u32 n = 0; n < le32toh(open->nr_cpus); n++) {
		u32 cpu = perfnet_get_le32(&req->in);

		if (!cpus_has(&rec->possible, cpu))
			return perfnet_refuse(req, -EDOM, "the target has no CPU %u", cpu);
		event->places[n].cpu = cpu;
	}
	for (u32 t = 0; t < le32toh(open->nr_tids); t++) {
		event->tids[t] = perfnet_get_le32(&req->in);
		if (event->tids[t] <= 0)
			return perfnet_request_malformed(req);
	}
	return 0;
}

static int open_cgroup(struct event *event, const char *name, struct perfnet_request *req)
{
	static const char *const roots[] = { "/perf_event", "/unified", "", NULL };

	for (const char *const *root = roots; *root && event->cgroup < 0; root++)
		event->cgroup = file_open(O_RDONLY | O_DIRECTORY, "/sys/fs/cgroup%s/%s", *root,
					  name);
	if (event->cgroup < 0)
		return perfnet_refuse(req, -EDOM,
				      "the target has no such cgroup in /sys/fs/cgroup");
	return 0;
}

static bool is_consistent(const struct event *event, bool has_cgroup)
{
	const struct event *leader = event->leader;

	if (has_cgroup && (event->tids[0] > 0 || event->places[0].cpu < 0))
		return false;
	if (!leader)
		return event->attr.disabled;
	return !leader->enabled && leader->nr_places == event->nr_places &&
	       leader->nr_tids == event->nr_tids;
}

static void adapt(const struct recording *rec, struct perf_event_attr *attr)
{
	/* Only no-delay passes are paced, so that we cannot keep waking ourselves. */
	if (!rec->pace.no_delay)
		attr->wakeup_events = 0;

	/* Where no record shows the read format, it is ours to choose. */
	if (!(attr->sample_type & PERF_SAMPLE_READ) && !attr->inherit_stat)
		attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
				    PERF_FORMAT_TOTAL_TIME_RUNNING |
				    (rec->stream.begin.ring_pages ? PERF_FORMAT_LOST : 0);
}

static int describe(const struct recording *rec, struct event *event,
		    const struct perfnet_open *open, struct perfnet_request *req)
{
	u32 leader = le32toh(open->leader), flags = le32toh(open->flags);
	const char *filter = "", *cgroup = NULL;
	int err;

	err = perfnet_get_attr(req, le32toh(open->attr_size), &event->attr) ?:
	      get_places(rec, event, open, req) ?: perfnet_get_open_texts(req, &filter, &cgroup) ?:
	      perfnet_check_pmu(req, &event->attr, meta_number);
	if (err)
		return err;
	if (flags & (PERFNET_OPEN_FOLLOW | PERFNET_OPEN_MARKER))
		return perfnet_refuse(req, -EOPNOTSUPP,
				      "that needs the module, and the target runs the mini recorder");

	/* PERFNET_OPEN_ONE_ID only saves space in the file, and is passed over. */
	event->partial = flags & PERFNET_OPEN_PARTIAL;
	event->leader = leader == PERFNET_NO_LEADER ? NULL : rec->events[leader];
	if (!is_consistent(event, cgroup))
		return perfnet_request_malformed(req);

	adapt(rec, &event->attr);
	event->filter = strdup(filter);
	if (!event->filter)
		return -ENOMEM;
	return cgroup ? open_cgroup(event, cgroup, req) : 0;
}

/* An event that is open nowhere is an error, unless it waits for a CPU. */
static int open_everywhere(struct recording *rec, const struct event *event,
			   const struct keep_up *keep_up, struct perfnet_request *req)
{
	int err = 0;

	for (u32 n = 0; !err && n < event->nr_places; n++)
		err = slots_open(rec, event, n, keep_up, req);
	if (err)
		return err;

	for (u32 i = 0; i < event->nr_places * event->nr_tids; i++) {
		int cpu = event->places[i / event->nr_tids].cpu;

		if (event->slots[i].fd >= 0)
			return 0;
		if (cpu < 0 || cpus_has(&rec->online, cpu))
			err = event->slots[i].error;
	}
	return err;
}

static bool kernel_lacks(u64 read_format)
{
	struct perf_event_attr attr = perf_dummy();
	scoped_fd fd = -1;

	attr.read_format = read_format;
	fd = perf_open(&attr, 0, -1, -1, -1);
	return fd == -EINVAL;
}

/* The causes that the module never meets. The host explains the rest. */
static int explain(const struct event *event, int err, struct perfnet_request *req)
{
	if (*req->why)
		return err;
	if ((err == -EACCES || err == -EPERM) && geteuid())
		return perfnet_refuse(req, err,
				      "the mini recorder lacks the privilege; run it as root, or lower kernel.perf_event_paranoid");
	if (err == -EMFILE)
		return perfnet_refuse(req, err,
				      "the mini recorder is out of descriptors; raise its ulimit -n, or choose fewer events or threads");
	if (err && access("/proc/sys/kernel/perf_event_paranoid", F_OK))
		return perfnet_refuse(req, err, "the target's kernel lacks CONFIG_PERF_EVENTS");
	if (err == -EINVAL && kernel_lacks(event->attr.read_format & PERF_FORMAT_LOST))
		return perfnet_refuse(req, -ENOPKG,
				      "sampling needs Linux 6.0 on the target, to count what is lost; stat works");
	return err;
}

static int create(struct recording *rec, const struct perfnet_open *open,
		  const struct keep_up *keep_up, struct perfnet_request *req)
{
	int err = perfnet_check_open(req, open, rec->nr_events, rec->nr_slots, rec->nr_cpus);
	struct event *event;

	if (err)
		return err;
	event = allocate(le32toh(open->nr_cpus) ?: 1, le32toh(open->nr_tids) ?: 1);
	if (!event)
		return -ENOMEM;

	err = describe(rec, event, open, req) ?:
	      explain(event, open_everywhere(rec, event, keep_up, req), req);
	if (err) {
		event_free(event);
		return err;
	}
	rec->events[rec->nr_events++] = event;
	rec->nr_slots += event->nr_places * event->nr_tids;
	return 0;
}

int events_open(struct recording *rec, const struct keep_up *keep_up, struct perfnet_request *req)
{
	const struct event *event;
	struct perfnet_open open;
	int err;

	if (!perfnet_get(&req->in, &open, sizeof(open)))
		return perfnet_request_malformed(req);

	/* After a resume, the host may ask again. */
	err = le32toh(open.index) < rec->nr_events ? 0 : create(rec, &open, keep_up, req);
	if (err)
		return err;

	event = rec->events[le32toh(open.index)];
	for (u32 i = 0; i < event->nr_places * event->nr_tids; i++) {
		const struct slot *slot = &event->slots[i];
		const struct perfnet_slot wire = { htole64(slot->id), htole32(-slot->error), 0 };

		perfnet_put(&req->out, &wire, sizeof(wire));
	}
	return 0;
}
