// SPDX-License-Identifier: GPL-2.0
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>

#include "base/tracepoint.h"
#include "record/follow.h"
#include "record/recording.h"

struct perfnet_follow_set {
	struct perfnet_task_filter filter;
	bool children;
	struct perfnet_tracepoint_probe on_fork;

	/* The tasks that the host named, less those that were seen to be gone. */
	u32 nr_named;
	struct pid *named[];
};

/* Runs before the child does. Clearing the bit takes care of pids that are reused. */
static void perfnet_follow_on_fork(void *data, struct task_struct *parent,
				   struct task_struct *child)
{
	struct perfnet_follow_set *set = data;
	struct perfnet_task_filter *filter = &set->filter;
	bool followed = set->children &&
			test_bit(perfnet_task_filter_pid(filter, parent), filter->pids);

	if (perfnet_task_filter_pid(filter, child) == child->pid &&
	    followed != test_bit(child->pid, filter->pids))
		assign_bit(child->pid, filter->pids, followed);
}

const struct perfnet_task_filter *perfnet_follow_filter(const struct perfnet_follow_set *set)
{
	return &set->filter;
}

struct pid *perfnet_follow_process(struct perfnet_follow_set *set, u32 index)
{
	return set && !set->filter.by_thread && index < set->nr_named ? set->named[index] : NULL;
}

static bool perfnet_task_is_gone(struct pid *pid, bool thread)
{
	struct task_struct *task;
	bool gone;

	rcu_read_lock();
	task = pid_task(pid, PIDTYPE_PID);
	gone = !task || (READ_ONCE(task->exit_state) && (thread || thread_group_empty(task)));
	rcu_read_unlock();
	return gone;
}

bool perfnet_follow_gone(struct perfnet_follow_set *set)
{
	if (!set || !set->filter.pids)
		return false;

	while (set->nr_named &&
	       perfnet_task_is_gone(set->named[set->nr_named - 1], set->filter.by_thread))
		put_pid(set->named[--set->nr_named]);
	return !set->nr_named;
}

static int perfnet_follow_add_task(struct perfnet_follow_set *set, u32 nr,
				   struct perfnet_request *req)
{
	struct task_struct *task;

	rcu_read_lock();
	task = nr < PID_MAX_LIMIT ? pid_task(find_pid_ns(nr, &init_pid_ns), PIDTYPE_PID) : NULL;
	if (task) {
		pid_t pid = perfnet_task_filter_pid(&set->filter, task);

		set_bit(pid, set->filter.pids);
		set->named[set->nr_named++] = get_pid(find_pid_ns(pid, &init_pid_ns));
	}
	rcu_read_unlock();

	if (!task)
		return perfnet_refuse(req, -ESRCH, "the target has no %s %u",
				      set->filter.by_thread ? "thread" : "process", nr);
	return 0;
}

static int perfnet_follow_init(struct perfnet_follow_set *set, struct perfnet_request *req)
{
	int err = 0;

	set->filter.pids = vzalloc(BITS_TO_LONGS(PID_MAX_LIMIT) * sizeof(long));
	if (!set->filter.pids)
		return -ENOMEM;

	/* Without tracepoints the set only tells when its tasks are gone. */
	if (IS_ENABLED(CONFIG_TRACEPOINTS))
		err = perfnet_tracepoint_attach(&set->on_fork, "sched_process_fork",
						perfnet_follow_on_fork, set);
	while (!err && req->in.left)
		err = perfnet_follow_add_task(set, perfnet_get_le32(&req->in), req);
	return err;
}

static int perfnet_follow_init_names_or_user(struct perfnet_task_filter *filter, u32 flags,
					     struct perfnet_request *req)
{
	if (flags == PERFNET_FOLLOW_USER) {
		filter->uid = make_kuid(&init_user_ns, perfnet_get_le32(&req->in));
		return uid_valid(filter->uid) ? 0 : perfnet_request_malformed(req);
	}

	/* The core has checked their number. */
	filter->nr_names = req->in.left / PERFNET_NAME_SIZE;
	perfnet_get(&req->in, filter->names, filter->nr_names * PERFNET_NAME_SIZE);
	return 0;
}

static void perfnet_follow_forget_children(struct perfnet_follow_set *set)
{
	u32 i;

	bitmap_zero(set->filter.pids, PID_MAX_LIMIT);
	for (i = 0; i < set->nr_named; i++)
		set_bit(pid_nr(set->named[i]), set->filter.pids);
}

int perfnet_os_follow(struct perfnet_request *req, u32 flags)
{
	struct perfnet_os_recording *os = req->rec->os;
	struct perfnet_follow_set *set;
	int err;

	if (os->follow) {
		if (os->follow->filter.pids)
			perfnet_follow_forget_children(os->follow);
		return 0;
	}

	set = kvzalloc(struct_size(set, named, req->in.left / sizeof(__le32)), GFP_KERNEL);
	if (!set)
		return -ENOMEM;

	set->filter.by_thread = flags & PERFNET_FOLLOW_THREADS;
	set->children = flags & PERFNET_FOLLOW_CHILDREN;
	if (flags & (PERFNET_FOLLOW_NAMES | PERFNET_FOLLOW_USER))
		err = perfnet_follow_init_names_or_user(&set->filter, flags, req);
	else
		err = perfnet_follow_init(set, req);
	if (err)
		perfnet_follow_free(set);
	else
		os->follow = set;
	return err;
}

void perfnet_follow_free(struct perfnet_follow_set *set)
{
	if (!set)
		return;

	perfnet_tracepoint_detach(&set->on_fork);
	while (set->nr_named)
		put_pid(set->named[--set->nr_named]);
	vfree(set->filter.pids);
	kvfree(set);
}
