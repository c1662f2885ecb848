// SPDX-License-Identifier: GPL-2.0
/*
 * The module sees tasks, cgroups and files as init does, while insmod may run in a container.
 * Only the host can parse options. So the module tells it where they were given, and what
 * each number in them would mean if it were a pid.
 */
#include <linux/ctype.h>
#include <linux/nsproxy.h>
#include <linux/pid_namespace.h>
#include <linux/sched/task.h>

#include "base/task.h"
#include "core/os.h"
#include "origin.h"

/* A mount namespace has its own copy of the root's mount, so this finds those and chroots. */
static bool perfnet_origin_has_other_root(void)
{
	struct task_struct *init = perfnet_find_task(1);
	struct path ours = {}, inits = {};
	bool other;

	if (!init)
		return false;

	other = perfnet_process_root(current, &ours) && perfnet_process_root(init, &inits) &&
		!path_equal(&ours, &inits);
	path_put(&inits);
	path_put(&ours);
	put_task_struct(init);
	return other;
}

void perfnet_origin_clear(struct perfnet_origin *origin)
{
	put_pid(origin->writer);
	*origin = (struct perfnet_origin) {};
}

void perfnet_origin_set(struct perfnet_origin *origin)
{
	perfnet_origin_clear(origin);
	if (task_active_pid_ns(current) != &init_pid_ns) {
		origin->flags |= PERFNET_ORIGIN_PIDS;
		origin->writer = get_task_pid(current, PIDTYPE_PID);
	}
	if (current->nsproxy->cgroup_ns != init_task.nsproxy->cgroup_ns)
		origin->flags |= PERFNET_ORIGIN_CGROUPS;
	if (perfnet_origin_has_other_root())
		origin->flags |= PERFNET_ORIGIN_ROOT;
}

/* Reads decimal or hex as the host does. A number that is too large becomes PID_MAX_LIMIT. */
static u32 perfnet_origin_take_number(const char **text)
{
	bool hex = !strncasecmp(*text, "0x", 2);
	u32 number = 0;

	for (*text += 2 * hex; hex ? isxdigit(**text) : isdigit(**text); ++*text) {
		u32 digit = isdigit(**text) ? **text - '0' : tolower(**text) - 'a' + 10;

		number = min_t(u32, number * (hex ? 16 : 10) + digit, PID_MAX_LIMIT);
	}
	return number;
}

void perfnet_origin_put_ids(const struct perfnet_origin *origin, const char *text,
			    struct perfnet_buffer *out)
{
	while (origin->writer && (text = strpbrk(text, "0123456789"))) {
		u32 inner = perfnet_origin_take_number(&text);
		struct perfnet_id_pair pair = { .inner = cpu_to_le32(inner) };

		rcu_read_lock();
		pair.outer = cpu_to_le32(pid_nr(find_pid_ns(inner, ns_of_pid(origin->writer))));
		rcu_read_unlock();
		if (pair.outer)
			perfnet_put(out, &pair, sizeof(pair));
	}
}
