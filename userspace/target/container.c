// SPDX-License-Identifier: GPL-2.0
#include "target/container.h"
#include "util/message.h"

static u32 outer_id(struct perfnet_reader pairs, u32 inner)
{
	struct perfnet_id_pair pair;

	while (perfnet_get(&pairs, &pair, sizeof(pair))) {
		if (le32toh(pair.inner) == inner)
			return le32toh(pair.outer);
	}
	return 0;
}

static bool translate_ids(GArray *ids, struct perfnet_reader pairs, GError **error)
{
	for (u32 i = 0; i < ids->len; i++) {
		u32 *id = &g_array_index(ids, u32, i);
		u32 outer = outer_id(pairs, *id);

		if (!outer || outer > INT32_MAX)
			return fail(error, ERROR_USAGE,
				    "record= was given in a pid namespace that has no task %u; use an id that ps shows there",
				    *id);
		message_info("%u in the pid namespace of record= is %u in the recording", *id,
			     outer);
		*id = outer;
	}
	return true;
}

static bool has_uprobe(const struct options *options)
{
	for (u32 i = 0; i < options->events->len; i++) {
		const struct event_option *event = options->events->pdata[i];

		if (strstr(event->text, "uprobe:") || strstr(event->text, "uretprobe:"))
			return true;
	}
	return false;
}

bool container_translate(struct options *options, struct adopted adopted, struct perfnet_reader in,
			 GError **error)
{
	u64 flags = in.left ? perfnet_get_le64(&in) : 0;

	if (flags & PERFNET_ORIGIN_CGROUPS && adopted.cgroups)
		return fail(error, ERROR_USAGE,
			    "record= was given in a cgroup namespace, whose names the module cannot see; give -G to the receiver, with the cgroup's full name");

	/* This is no refusal, since a service's own mount namespace has the same programs. */
	if (flags & PERFNET_ORIGIN_ROOT && adopted.events && has_uprobe(options))
		message_warn("the target's events were given in a mount namespace or chroot, but a uprobe's path is looked up from init's root");

	return !(flags & PERFNET_ORIGIN_PIDS && adopted.tasks) ||
	       (translate_ids(options->pids, in, error) && translate_ids(options->tids, in, error));
}
