// SPDX-License-Identifier: GPL-2.0
#include "measure/follow.h"
#include "measure/threads.h"

bool follow_tasks(struct target *target, const struct options *options, u32 command,
		  GError **error)
{
	bool threads = options->tids->len;
	const struct perfnet_follow follow = {
		.flags = htole32((threads ? PERFNET_FOLLOW_THREADS : 0) |
				 (options->no_inherit ? 0 : PERFNET_FOLLOW_CHILDREN)),
	};
	g_autoptr(GByteArray) request = g_byte_array_new();

	append(request, &follow, sizeof(follow));
	append_ids(request, options_named_tasks(options));
	if (request->len == sizeof(follow))
		append_u32(request, htole32(command));
	return link_ask(target->link, PERFNET_FOLLOW, request->data, request->len, NULL, 0, error);
}

bool follow_selection(struct target *target, const struct options *options, const struct plan *plan,
		      GError **error)
{
	const struct perfnet_follow follow = {
		.flags = htole32(options->user ? PERFNET_FOLLOW_USER : PERFNET_FOLLOW_NAMES),
	};
	g_autoptr(GByteArray) request = g_byte_array_new();
	u32 uid = 0;

	if (options->user && !user_find(target, options->user, &uid, error))
		return false;
	if (!plan_has_selector(plan, SELECTOR_TARGET))
		return true;

	append(request, &follow, sizeof(follow));
	if (options->user)
		append_u32(request, htole32(uid));
	else
		append(request, options->comms.names, options->comms.count * PERFNET_NAME_SIZE);
	return link_ask(target->link, PERFNET_FOLLOW, request->data, request->len, NULL, 0, error);
}
