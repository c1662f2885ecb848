// SPDX-License-Identifier: GPL-2.0
#include "mini/base/proc.h"
#include "mini/record/recording.h"

#define CHECK_MS	200

/* The start time tells a task from a later one with the same id. */
struct followed {
	u32 id;
	u64 started;
};

int perfnet_os_follow(struct perfnet_request *req, u32 flags)
{
	struct follow *follow = &req->rec->os->follow;

	if (req->rec->follows)
		return 0;

	follow->threads = flags & PERFNET_FOLLOW_THREADS;
	follow->tasks.len = 0;
	while (req->in.left) {
		u32 named = perfnet_get_le32(&req->in);
		u32 id = follow->threads ? named : proc_process_of(named);
		struct task task;

		if (!proc_task(id, &task))
			return perfnet_refuse(req, -ESRCH, "the target has no %s %u",
					      follow->threads ? "thread" : "process", named);
		perfnet_put(&follow->tasks, &(struct followed){ id, task.started },
			    sizeof(struct followed));
	}
	return follow->tasks.error;
}

static bool last_is_gone(const struct follow *follow)
{
	const void *end = follow->tasks.data + follow->tasks.len;
	const struct followed *last = (const struct followed *)end - 1;
	struct task task;

	return !proc_task(last->id, &task) || task.started != last->started ||
	       ((task.state == 'Z' || task.state == 'X') &&
		(follow->threads || task.nr_threads <= 1));
}

bool follow_gone(struct follow *follow)
{
	if (perfnet_os_now_ms() >= follow->next_check) {
		follow->next_check = perfnet_os_now_ms() + CHECK_MS;
		while (follow->tasks.len && last_is_gone(follow))
			follow->tasks.len -= sizeof(struct followed);
	}
	return !follow->tasks.len;
}
