// SPDX-License-Identifier: GPL-2.0
#include "measure/cgroups.h"
#include "measure/threads.h"
#include "pipeline/containers.h"
#include "util/message.h"

struct namespaces_record {
	struct perf_event_header header;
	u32 pid, tid;
	u64 count;
	struct perf_ns_link_info links[PERFNET_NR_NAMESPACES];
};

static bool append_cgroups(struct live_source *live, GByteArray *out, GError **error)
{
	g_autoptr(GPtrArray) cgroups = cgroups_list(live->target, error);
	const struct trailer trailer = { .id = live->event_id };

	if (cgroups && !cgroups->len)
		message_info("the target has no cgroups in /sys/fs/cgroup, so older ones have no names; mount them there");
	for (guint i = 0; cgroups && i < cgroups->len; i++) {
		const struct cgroup *cgroup = cgroups->pdata[i];
		const struct cgroup_record record = { { .type = PERF_RECORD_CGROUP }, cgroup->id };

		record_append(out, live->sample_type, &record, sizeof(record), cgroup->path,
			      &trailer);
	}
	return cgroups;
}

static void append_namespaces_of(struct live_source *live, GByteArray *out,
				 const struct trailer *trailer, const struct perfnet_task *task)
{
	struct namespaces_record record = {
		{ .type = PERF_RECORD_NAMESPACES }, trailer->pid, trailer->tid,
		PERFNET_NR_NAMESPACES, {},
	};
	bool any = false;

	for (int i = 0; i < PERFNET_NR_NAMESPACES; i++) {
		record.links[i].dev = le64toh(task->namespaces[i].device);
		record.links[i].ino = le64toh(task->namespaces[i].inode);
		any |= !!record.links[i].ino;
	}
	if (any)
		record_append(out, live->sample_type, &record, sizeof(record), NULL, trailer);
}

/* A command has had no record of its namespaces either, but the walk has left it out. */
static bool list_measured(struct live_source *live, GArray *threads, GError **error)
{
	const GArray *named = options_named_tasks(live->options);

	if (named->len)
		return threads_list_each(live->target, named, threads, error);
	return threads_list(live->target, live->counters->command, threads, error);
}

/* The records get the present time, since a reader starts a task afresh at the walk's FORK. */
static bool append_namespaces(struct live_source *live, GByteArray *out, GError **error)
{
	g_autoptr(GArray) threads = g_array_new(false, false, sizeof(struct thread_name));
	struct trailer trailer = { .id = live->event_id };
	g_autoptr(GArray) tasks = NULL;

	if (target_time(live->target, &trailer.time, error) && list_measured(live, threads, error))
		tasks = threads_describe(live->target, threads, PERFNET_TASKS_NAMESPACES, error);
	for (guint i = 0; tasks && i < tasks->len; i++) {
		trailer.pid = g_array_index(threads, struct thread_name, i).pid;
		trailer.tid = g_array_index(threads, struct thread_name, i).tid;
		append_namespaces_of(live, out, &trailer,
				     &g_array_index(tasks, struct perfnet_task, i));
	}
	return tasks;
}

bool containers_describe(struct live_source *live, GError **error)
{
	const struct options *options = live->options;
	bool has_cgroups = options->sample_fields & PERF_SAMPLE_CGROUP &&
			   !(options->not_synthesized & SYNTH_CGROUP);
	bool has_namespaces = options->namespaces && !(options->not_synthesized & SYNTH_TASK);
	g_autoptr(GByteArray) records = g_byte_array_new();

	if ((!has_cgroups && !has_namespaces) || options_show_live(options))
		return true;
	if (!(live->target->caps & PERFNET_CAP_TASKS)) {
		message_info("only new cgroups and namespaces will be known, since the target's perfnet is too old; update it");
		return true;
	}
	if ((has_cgroups && !append_cgroups(live, records, error)) ||
	    (has_namespaces && !append_namespaces(live, records, error)))
		return false;
	tracker_take_kernel_records(live->tracker, records);
	return true;
}
