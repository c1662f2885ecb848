// SPDX-License-Identifier: GPL-2.0
#include "measure/cgroups.h"

#define MOST_CGROUPS	(1 << 16)
#define LONGEST_PATH	4000

static void ask_about(GPtrArray *calls, const char *path)
{
	g_ptr_array_add(calls, call_new(PERFNET_CGROUP, path, strlen(path) + 1));
}

/* A cgroup may be removed before it is asked about. */
static void take_reply(const struct call *call, GPtrArray *cgroups, GPtrArray *next)
{
	const char *path = (const char *)call->request->data;
	g_autofree char *lines = NULL;
	g_auto(GStrv) children = NULL;
	struct perfnet_reader in;
	struct cgroup *cgroup;

	if (!call->reply || call->reply->len < sizeof(cgroup->id))
		return;

	in = reader_of(call->reply);
	cgroup = g_malloc(sizeof(*cgroup) + strlen(path) + 1);
	cgroup->id = perfnet_get_le64(&in);
	memcpy(cgroup->path, path, strlen(path) + 1);
	g_ptr_array_add(cgroups, cgroup);

	lines = g_strndup((const char *)in.next, in.left);
	children = g_strsplit(lines, "\n", -1);
	for (char **name = children; *name && next->len <= MOST_CGROUPS; name++) {
		g_autofree char *child = g_build_path("/", path, *name, NULL);

		if (strlen(child) > strlen(path) && strlen(child) <= LONGEST_PATH)
			ask_about(next, child);
	}
}

GPtrArray *cgroups_list(struct target *target, GError **error)
{
	g_autoptr(GPtrArray) cgroups = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) next = g_ptr_array_new_with_free_func(call_free);

	for (ask_about(next, "/"); next->len;) {
		g_autoptr(GPtrArray) calls = next;

		next = g_ptr_array_new_with_free_func(call_free);
		if (cgroups->len + calls->len > MOST_CGROUPS) {
			fail(error, E2BIG,
			     "the target is above the limit of %d cgroups; name some with -G",
			     MOST_CGROUPS);
			return NULL;
		}
		if (!link_call_all(target->link, calls, error))
			return NULL;
		for (guint i = 0; i < calls->len; i++)
			take_reply(calls->pdata[i], cgroups, next);
	}
	return g_steal_pointer(&cgroups);
}

char **cgroups_names(struct event_source *source, GError **error)
{
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();
	struct target *target = (struct target *)source;
	g_autoptr(GPtrArray) cgroups = NULL;

	if (target_can_do(target, "a pattern in --for-each-cgroup", error))
		cgroups = cgroups_list(target, error);
	for (guint i = 0; cgroups && i < cgroups->len; i++) {
		const char *path = ((const struct cgroup *)cgroups->pdata[i])->path;

		g_strv_builder_add(names, path[1] ? path + 1 : path);
	}
	return cgroups ? g_strv_builder_end(names) : NULL;
}
