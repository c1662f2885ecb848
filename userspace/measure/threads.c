// SPDX-License-Identifier: GPL-2.0
#include "measure/threads.h"
#include "measure/walk.h"
#include "options/value.h"
#include "util/message.h"

static bool add_thread(void *threads, const struct perf_event_header *record,
		       GError **error G_GNUC_UNUSED)
{
	const struct perfnet_comm_record *comm = (const void *)record;
	struct thread_name thread = {};

	if (record->type != PERF_RECORD_COMM)
		return true;

	thread.pid = comm->pid;
	thread.tid = comm->tid;
	g_strlcpy(thread.comm, (const char *)(comm + 1), sizeof(thread.comm));
	g_array_append_val(threads, thread);
	return true;
}

bool threads_list(struct target *target, u32 only, GArray *threads, GError **error)
{
	return walk_tasks(target, PERFNET_WALK_NO_MAPS, only, add_thread, threads, error);
}

bool threads_list_each(struct target *target, const GArray *ids, GArray *threads, GError **error)
{
	for (guint i = 0; i < ids->len; i++)
		if (!threads_list(target, g_array_index(ids, u32, i), threads, error))
			return false;
	return true;
}

GArray *threads_describe(struct target *target, const GArray *threads, u32 flags, GError **error)
{
	g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct perfnet_task));

	while (tasks->len < threads->len) {
		guint count = MIN(threads->len - tasks->len, PERFNET_MAX_TASKS);
		g_autoptr(GByteArray) request = g_byte_array_new();

		append_u32(request, htole32(flags));
		for (guint i = tasks->len; i < tasks->len + count; i++)
			append_u32(request,
				   htole32(g_array_index(threads, struct thread_name, i).tid));

		g_array_set_size(tasks, tasks->len + count);
		if (!link_ask(target->link, PERFNET_TASKS, request->data, request->len,
			      &g_array_index(tasks, struct perfnet_task, tasks->len - count),
			      count * sizeof(struct perfnet_task), error))
			return NULL;
	}
	return g_steal_pointer(&tasks);
}

/* A board may have no /etc/passwd, but it has a root. */
bool user_find(struct target *target, const char *user, u32 *uid, GError **error)
{
	g_autoptr(GError) refusal = NULL;
	g_autofree char *safe = escape(user);
	struct perfnet_value value = {};
	uint64_t number;

	if (!target_can_do(target, "-u", error))
		return false;
	if (value_range(user, 0, PERFNET_UNKNOWN_UID - 1, &number, NULL)) {
		*uid = number;
		return true;
	}
	if (!g_str_equal(user, "root") &&
	    !link_ask(target->link, PERFNET_USER, user, strlen(user) + 1, &value, sizeof(value),
		      &refusal))
		return fail(error, link_failure(target->link) ? refusal->code : ERROR_USAGE,
			    "-u %s: %s; give the number that 'id -u' shows there", safe,
			    refusal->message);
	*uid = le64toh(value.value);
	return true;
}
