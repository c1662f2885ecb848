// SPDX-License-Identifier: GPL-2.0
#include "data/layout.h"
#include "measure/threads.h"
#include "pipeline/selection.h"

struct selection {
	const struct options *options;
	GHashTable *pids;
	u64 *samples;
};

struct selection *selection_new(const struct options *options, u64 *dropped_from)
{
	struct selection *selection = g_new(struct selection, 1);

	selection->options = options;
	selection->pids = g_hash_table_new(NULL, NULL);
	selection->samples = dropped_from;
	return selection;
}

void selection_free(struct selection *selection)
{
	if (!selection)
		return;
	g_hash_table_unref(selection->pids);
	g_free(selection);
}

static void selection_add(struct selection *selection, u32 pid)
{
	g_hash_table_add(selection->pids, GUINT_TO_POINTER(pid));
}

void selection_remove(struct selection *selection, u32 pid)
{
	if (selection)
		g_hash_table_remove(selection->pids, GUINT_TO_POINTER(pid));
}

bool selection_has(const struct selection *selection, u32 pid)
{
	return !selection || g_hash_table_contains(selection->pids, GUINT_TO_POINTER(pid));
}

bool selection_start(struct selection *selection, struct target *target, GError **error)
{
	g_autoptr(GArray) threads = g_array_new(false, false, sizeof(struct thread_name));
	g_autoptr(GArray) tasks = NULL;
	u32 uid = 0;

	if (!selection || !selection->options->user)
		return true;
	if (user_find(target, selection->options->user, &uid, error) &&
	    threads_list(target, 0, threads, error))
		tasks = threads_describe(target, threads, 0, error);

	for (guint i = 0; tasks && i < tasks->len; i++)
		if (le32toh(g_array_index(tasks, struct perfnet_task, i).uid) == uid)
			selection_add(selection, g_array_index(threads, struct thread_name, i).pid);
	return tasks;
}

void selection_apply(struct selection *selection, const struct perf_event_header *record)
{
	const struct perfnet_fork_record *fork = (const void *)record;
	const struct perfnet_comm_record *comm = (const void *)record;

	if (!selection)
		return;

	if (record->type == PERF_RECORD_FORK && !(record->misc & PERF_RECORD_MISC_FORK_EXEC) &&
	    selection_has(selection, fork->ppid))
		selection_add(selection, fork->pid);
	if (record->type != PERF_RECORD_COMM || comm->pid != comm->tid || selection->options->user)
		return;

	if (names_have(&selection->options->comms, (const char *)(comm + 1)))
		selection_add(selection, comm->pid);
	else
		selection_remove(selection, comm->pid);
}

bool selection_drops(struct selection *selection, const struct event *event,
		     const struct perf_event_header *record)
{
	if (event->selector != SELECTOR_HOST || record->type != PERF_RECORD_SAMPLE ||
	    selection_has(selection, ((const struct sample_start *)record)->pid))
		return false;
	--*selection->samples;
	return true;
}
