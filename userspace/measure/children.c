// SPDX-License-Identifier: GPL-2.0
#include "measure/children.h"
#include "measure/walk.h"
#include "options/value.h"

/* A longer list is of no use to type. */
#define MOST_LISTED	64

struct search {
	GHashTable *named;
	GArray *pids;		/* those of -p, then their older children */
};

/* The walk gives a time only to a task that is younger than the recording. */
static bool add_older_child(void *data, const struct perf_event_header *record,
			    GError **error G_GNUC_UNUSED)
{
	const struct perfnet_fork_record *fork = (const void *)record;
	struct search *search = data;

	if (record->type == PERF_RECORD_FORK && fork->pid == fork->tid && !fork->time &&
	    g_hash_table_contains(search->named, GSIZE_TO_POINTER(fork->ppid)) &&
	    !g_hash_table_contains(search->named, GSIZE_TO_POINTER(fork->pid)))
		g_array_append_val(search->pids, fork->pid);
	return true;
}

char *children_hint(struct target *target, const struct options *options)
{
	g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) pids = g_array_copy(options->pids);
	struct search search = { named, pids };
	g_autofree char *list = NULL;
	guint found;

	for (guint i = 0; i < pids->len; i++)
		g_hash_table_add(named, GSIZE_TO_POINTER(g_array_index(pids, u32, i)));
	if (!pids->len || options->no_inherit ||
	    !walk_tasks(target, PERFNET_WALK_NO_MAPS, 0, add_older_child, &search, NULL))
		return NULL;

	found = pids->len - options->pids->len;
	if (!found)
		return NULL;
	list = found > MOST_LISTED ? NULL : value_format_ids(pids);
	return g_strdup_printf("-p leaves out children that were there before it, and there %s %u; use %s%s",
			       found > 1 ? "are" : "is", found, list ? "-p " : "-a", list ?: "");
}
