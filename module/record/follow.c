// SPDX-License-Identifier: GPL-2.0
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>

#include "lib/payload.h"
#include "record/hook.h"
#include "record/recording.h"

struct perfnet_follow_set {
	unsigned long *members;		/* a bit for each pid, read from NMIs */
	bool threads;			/* by thread id, not by process id */
	bool children;
	struct perfnet_hook on_fork;
	perf_overflow_handler_t output[2];	/* perf's own: forward, backward */

	u32 nr_named;			/* of those not yet seen to be gone */
	struct pid *named[];
};

static pid_t key_of(const struct perfnet_follow_set *set, const struct task_struct *task)
{
	return set->threads ? task->pid : task->tgid;
}

/* Runs before the child does. Clearing the bit takes care of pids that are reused. */
static void on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	struct perfnet_follow_set *set = data;
	bool member = set->children && test_bit(key_of(set, parent), set->members);

	if (key_of(set, child) == child->pid && member != test_bit(child->pid, set->members))
		assign_bit(child->pid, set->members, member);
}

static void filter(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	struct perfnet_follow_set *set = event->overflow_handler_context;

	/* A dead task still runs for a moment, with no pid left to report. */
	if (test_bit(key_of(set, current), set->members) && !READ_ONCE(current->exit_state))
		set->output[event->attr.write_backward](event, data, regs);
}

void perfnet_follow_wrap(struct perfnet_follow_set *set, struct perf_event *event)
{
	set->output[event->attr.write_backward] = event->overflow_handler;
	event->overflow_handler_context = set;
	/* The handler may be called on another CPU as soon as it is visible. */
	smp_store_release(&event->overflow_handler, filter);
}

void perfnet_follow_unwrap(struct perfnet_follow_set *set, struct perf_event *event)
{
	WRITE_ONCE(event->overflow_handler, set->output[event->attr.write_backward]);
}

struct pid *perfnet_follow_process(struct perfnet_follow_set *set, u32 index)
{
	return set && !set->threads && index < set->nr_named ? set->named[index] : NULL;
}

static bool is_gone(struct pid *pid, bool thread)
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
	if (!set)
		return false;

	while (set->nr_named && is_gone(set->named[set->nr_named - 1], set->threads))
		put_pid(set->named[--set->nr_named]);
	return !set->nr_named;
}

static int add_named(struct perfnet_follow_set *set, u32 nr, struct perfnet_request *req)
{
	struct task_struct *task;

	rcu_read_lock();
	task = nr < PID_MAX_LIMIT ? pid_task(find_pid_ns(nr, &init_pid_ns), PIDTYPE_PID) : NULL;
	if (task) {
		set_bit(key_of(set, task), set->members);
		set->named[set->nr_named++] = get_pid(find_pid_ns(key_of(set, task), &init_pid_ns));
	}
	rcu_read_unlock();

	if (!task)
		return perfnet_refuse(req, -ESRCH, "the target has no %s %u",
				      set->threads ? "thread" : "process", nr);
	return 0;
}

static int fill(struct perfnet_follow_set *set, struct perfnet_request *req)
{
	int err = 0;

	set->members = vzalloc(BITS_TO_LONGS(PID_MAX_LIMIT) * sizeof(long));
	if (!set->members)
		return -ENOMEM;

	/* Without tracepoints the set only tells when its tasks are gone. */
	if (IS_ENABLED(CONFIG_TRACEPOINTS))
		err = perfnet_hook_attach(&set->on_fork, "sched_process_fork", on_fork, set);
	while (!err && req->in.left)
		err = add_named(set, perfnet_get_le32(&req->in), req);
	return err;
}

static void forget_children(struct perfnet_follow_set *set)
{
	u32 i;

	bitmap_zero(set->members, PID_MAX_LIMIT);
	for (i = 0; i < set->nr_named; i++)
		set_bit(pid_nr(set->named[i]), set->members);
}

int perfnet_follow_start(struct perfnet_recording *rec, struct perfnet_request *req)
{
	struct perfnet_follow_set *set;
	u32 flags;
	int err;

	err = perfnet_get_follow(req, &flags);
	if (err)
		return err;
	if (rec->follow) {
		forget_children(rec->follow);
		return 0;
	}

	set = kvzalloc(struct_size(set, named, req->in.left / sizeof(__le32)), GFP_KERNEL);
	if (!set)
		return -ENOMEM;

	set->threads = flags & PERFNET_FOLLOW_THREADS;
	set->children = flags & PERFNET_FOLLOW_CHILDREN;
	err = fill(set, req);
	if (err)
		perfnet_follow_free(set);
	else
		rec->follow = set;
	return err;
}

void perfnet_follow_free(struct perfnet_follow_set *set)
{
	if (!set)
		return;

	perfnet_hook_detach(&set->on_fork);
	while (set->nr_named)
		put_pid(set->named[--set->nr_named]);
	vfree(set->members);
	kvfree(set);
}
