// SPDX-License-Identifier: GPL-2.0
/* Checks a host's description of an event, and opens it. */
#include <linux/file.h>

#include "fetch/meta.h"
#include "lib/payload.h"
#include "record/recording.h"

void perfnet_event_free(struct perfnet_event *event)
{
	u32 n;

	for (n = 0; event->slots && n < event->nr_cpus; n++)
		perfnet_slots_close(event, n);
	if (event->cgroup)
		fput(event->cgroup);
	kfree(event->filter);
	kvfree(event->slots);
	kvfree(event->tids);
	kvfree(event);
}

static struct perfnet_event *allocate(u32 nr_cpus, u32 nr_tids)
{
	struct perfnet_event *event = kvzalloc(struct_size(event, cpus, nr_cpus), GFP_KERNEL);
	u32 n;

	if (!event)
		return NULL;

	event->tids = kvcalloc(nr_tids, sizeof(*event->tids), GFP_KERNEL);
	event->slots = kvcalloc(nr_cpus * nr_tids, sizeof(*event->slots), GFP_KERNEL);
	if (!event->tids || !event->slots) {
		perfnet_event_free(event);
		return NULL;
	}

	event->nr_cpus = nr_cpus;
	event->nr_tids = nr_tids;
	event->tids[0] = -1;
	event->cpus[0].cpu = -1;
	for (n = 0; n < nr_cpus; n++)
		event->cpus[n].slots = event->slots + n * nr_tids;
	return event;
}

static int get_places(struct perfnet_event *event, const struct perfnet_open *open,
		      struct perfnet_request *req)
{
	u32 i;

	for (i = 0; i < le32_to_cpu(open->nr_cpus); i++) {
		u32 cpu = perfnet_get_le32(&req->in);

		if (cpu >= min_t(u32, nr_cpu_ids, PERFNET_MAX_CPUS) || !cpu_possible(cpu))
			return perfnet_refuse(req, -EDOM, "the target has no CPU %u", cpu);
		event->cpus[i].cpu = cpu;
	}
	for (i = 0; i < le32_to_cpu(open->nr_tids); i++) {
		event->tids[i] = perfnet_get_le32(&req->in);
		if (event->tids[i] <= 0)
			return perfnet_request_malformed(req);
	}
	return 0;
}

static int open_cgroup(struct perfnet_event *event, const char *name, struct perfnet_request *req)
{
	static const char *const roots[] = { "/perf_event", "/unified", "" };
	struct file *file = ERR_PTR(-ENOENT);
	int i;

	for (i = 0; IS_ERR(file) && i < ARRAY_SIZE(roots); i++) {
		char *path = kasprintf(GFP_KERNEL, "/sys/fs/cgroup%s/%s", roots[i], name);

		if (!path)
			return -ENOMEM;
		file = filp_open(path, O_RDONLY | O_DIRECTORY, 0);
		kfree(path);
	}
	if (IS_ERR(file))
		return perfnet_refuse(req, -EDOM,
				      "the target has no such cgroup in /sys/fs/cgroup");
	event->cgroup = file;
	return 0;
}

static int read_pmu_type(const char *path, u32 *type)
{
	char text[16];

	return perfnet_meta_read_text(path, text, sizeof(text)) ?: kstrtou32(text, 10, type);
}

static bool same_places(const struct perfnet_event *a, const struct perfnet_event *b)
{
	return a->nr_cpus == b->nr_cpus && a->nr_tids == b->nr_tids;
}

static bool is_consistent(struct perfnet_recording *rec, const struct perfnet_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	bool per_cpu = event->tids[0] < 0 && event->cpus[0].cpu >= 0;

	if (event->cgroup && !per_cpu)
		return false;
	if (event->leader ? event->leader->enabled || !same_places(event, event->leader) :
			    !attr->disabled)
		return false;

	/* A child would inherit the wrapped handler, and could outlive the module. */
	if (event->flags & PERFNET_OPEN_FOLLOW &&
	    (!rec->follow || !per_cpu || attr->inherit || attr->type == PERF_TYPE_BREAKPOINT))
		return false;
	return !(event->flags & PERFNET_OPEN_MARKER) ||
	       (per_cpu && attr->type == PERF_TYPE_SOFTWARE &&
		attr->config == PERF_COUNT_SW_BPF_OUTPUT);
}

static int describe(struct perfnet_recording *rec, struct perfnet_event *event,
		    const struct perfnet_open *open, struct perfnet_request *req)
{
	u32 leader = le32_to_cpu(open->leader);
	const char *filter, *cgroup;
	int err;

	err = perfnet_get_attr(req, le32_to_cpu(open->attr_size), &event->attr) ?:
	      get_places(event, open, req);
	if (err)
		return err;

	err = perfnet_get_open_texts(req, &filter, &cgroup) ?:
	      perfnet_check_pmu(req, &event->attr, read_pmu_type);
	if (!err && cgroup)
		err = open_cgroup(event, cgroup, req);
	if (err)
		return err;

	/* Only then are the passes paced, so that the sender cannot keep waking itself. */
	if (!rec->pace.no_delay)
		event->attr.wakeup_events = 0;

	event->index = rec->nr_events;
	event->flags = le32_to_cpu(open->flags);
	event->leader = xa_load(&rec->events, leader);
	if (!is_consistent(rec, event))
		return perfnet_request_malformed(req);

	/* The host has been told its ids, so a thread that comes late can get no new one. */
	event->takes_latecomers = event->tids[0] > 0 && event->attr.inherit &&
				  event->flags & PERFNET_OPEN_ONE_ID &&
				  (!event->leader || event->leader->takes_latecomers);

	event->filter = kstrdup(filter, GFP_KERNEL);
	return event->filter ? 0 : -ENOMEM;
}

/* An event that is open nowhere is an error, unless it waits for a CPU. */
static int open_everywhere(struct perfnet_recording *rec, struct perfnet_event *event,
			   struct perfnet_request *req)
{
	int err = 0;
	u32 n;

	for (n = 0; !err && n < event->nr_cpus; n++)
		err = perfnet_slots_open(rec, event, n, req);
	if (err)
		return err;

	for (n = 0; n < event->nr_cpus * event->nr_tids; n++) {
		int cpu = event->cpus[n / event->nr_tids].cpu;

		if (event->slots[n].file)
			return 0;
		if (cpu < 0 || cpu_online(cpu))
			err = event->slots[n].error;
	}
	return err;
}

static int add(struct perfnet_recording *rec, struct perfnet_event *event,
	       struct perfnet_request *req)
{
	int err;
	u32 n;

	mutex_lock(&rec->lock);
	err = open_everywhere(rec, event, req) ?:
	      xa_insert(&rec->events, event->index, event, GFP_KERNEL);
	if (!err) {
		rec->nr_events++;
		rec->nr_slots += event->nr_cpus * event->nr_tids;
	}
	mutex_unlock(&rec->lock);

	if (err && event->flags & (PERFNET_OPEN_FOLLOW | PERFNET_OPEN_MARKER)) {
		for (n = 0; n < event->nr_cpus; n++)
			perfnet_slots_unhook(rec, event, n);
		synchronize_rcu();
	}
	return err;
}

static struct perfnet_event *create(struct perfnet_recording *rec, const struct perfnet_open *open,
				    struct perfnet_request *req)
{
	u32 nr_cpus = le32_to_cpu(open->nr_cpus) ?: 1;
	u32 nr_tids = le32_to_cpu(open->nr_tids) ?: 1;
	struct perfnet_event *event;
	int err;

	err = perfnet_check_open(req, open, rec->nr_events, rec->nr_slots, nr_cpu_ids);
	if (err)
		return ERR_PTR(err);

	event = allocate(nr_cpus, nr_tids);
	if (!event)
		return ERR_PTR(-ENOMEM);

	err = describe(rec, event, open, req) ?: add(rec, event, req);
	if (err) {
		perfnet_event_free(event);
		return ERR_PTR(err);
	}
	return event;
}

int perfnet_events_open(struct perfnet_recording *rec, struct perfnet_request *req)
{
	struct perfnet_event *event;
	struct perfnet_open open;
	u32 i;

	if (!perfnet_get(&req->in, &open, sizeof(open)))
		return perfnet_request_malformed(req);

	/* One that exists is being asked for again, after a resume. */
	event = xa_load(&rec->events, le32_to_cpu(open.index)) ?: create(rec, &open, req);
	if (IS_ERR(event))
		return PTR_ERR(event);

	for (i = 0; i < event->nr_cpus * event->nr_tids; i++) {
		const struct perfnet_slot slot = {
			.id = cpu_to_le64(event->slots[i].id),
			.error = cpu_to_le32(-event->slots[i].error),
		};

		perfnet_put(&req->out, &slot, sizeof(slot));
	}
	return 0;
}
