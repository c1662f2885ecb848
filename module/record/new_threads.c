// SPDX-License-Identifier: GPL-2.0
/*
 * Events for each thread are opened from a list that is stale at once. A thread
 * born since has inherited those that its parent had by then, and lacks the
 * rest. This opens exactly the rest, so that none is missed or counted twice.
 * The exception is a thread born between a group's leader and its members.
 */
#include <linux/delay.h>
#include <linux/sched/signal.h>

#include "lib/payload.h"
#include "perf/private.h"
#include "record/recording.h"
#include "perf/syscall.h"

#define BATCH		32

/* A task has its start time a little before a walk can see it. */
#define YOUNG_MARGIN_NS	NSEC_PER_SEC

struct batch {
	u32 len;
	struct task_struct *tasks[BATCH];
};

static bool is_open(const struct perfnet_event *event, u32 n)
{
	u32 t = 0;

	while (t < event->nr_tids && !event->cpus[n].slots[t].file)
		t++;
	return t < event->nr_tids;
}

static bool lacks(const struct perfnet_event *event, struct task_struct *task)
{
	u32 i = event->nr_cpus;
	bool missing;

	/* CPUs are opened in order, so a thread that has the last has them all. */
	while (i && !is_open(event, i - 1))
		i--;
	missing = i && !perfnet_perf_task_has_event(task, event->cpus[i - 1].slots->id);

	/* Each thread gets one turn, which bounds the search. */
	for (i = 0; missing && i < event->nr_tids; i++)
		missing = event->tids[i] != task->pid;
	return missing;
}

/* Members do not count: nothing can be added to a leader that was inherited. */
static bool is_late(struct perfnet_recording *rec, struct task_struct *task)
{
	struct perfnet_event *event;
	unsigned long i;

	if (task->start_time + YOUNG_MARGIN_NS < rec->began || task->flags & PF_EXITING)
		return false;

	xa_for_each(&rec->events, i, event) {
		if (event->takes_latecomers && !event->leader && lacks(event, task))
			return true;
	}
	return false;
}

static void find(struct perfnet_recording *rec, struct pid *process, struct batch *batch)
{
	struct task_struct *leader, *task;

	batch->len = 0;
	rcu_read_lock();
	leader = pid_task(process, PIDTYPE_PID);
	if (leader) {
		for_each_thread(leader, task) {
			if (batch->len < BATCH && is_late(rec, task))
				batch->tasks[batch->len++] = get_task_struct(task);
		}
	}
	rcu_read_unlock();
}

/* A slot that the thread has inherited is left alone, like one of a thread that has ended. */
static int widen(struct perfnet_event *event, const struct batch *batch)
{
	u32 old = event->nr_tids, width = old + batch->len, n, t;
	struct perfnet_event_slot *slots = kvcalloc(event->nr_cpus * width, sizeof(*slots),
						    GFP_KERNEL);
	pid_t *tids = kvcalloc(width, sizeof(*tids), GFP_KERNEL);

	if (!slots || !tids) {
		kvfree(slots);
		kvfree(tids);
		return -ENOMEM;
	}

	memcpy(tids, event->tids, old * sizeof(*tids));
	for (t = old; t < width; t++)
		tids[t] = batch->tasks[t - old]->pid;
	for (n = 0; n < event->nr_cpus; n++) {
		struct perfnet_event_slot *row = slots + n * width;

		event->cpus[n].slots = memcpy(row, event->cpus[n].slots, old * sizeof(*row));
		for (t = old; t < width; t++)
			if (perfnet_perf_task_has_event(batch->tasks[t - old], row->id))
				row[t].error = -ESRCH;
	}

	kvfree(event->slots);
	kvfree(event->tids);
	event->slots = slots;
	event->tids = tids;
	event->nr_tids = width;
	return 0;
}

/* Leaders come before their members, so a member is never the wider. */
static int admit(struct perfnet_recording *rec, const struct batch *batch,
		 struct perfnet_request *req)
{
	struct perfnet_event *event;
	unsigned long i;
	int err = 0;
	u32 n;

	xa_for_each(&rec->events, i, event) {
		if (!event->takes_latecomers)
			continue;

		err = perfnet_check_slots(req, rec->nr_slots, event->nr_cpus * batch->len) ?:
		      widen(event, batch);
		if (!err)
			rec->nr_slots += event->nr_cpus * batch->len;
		for (n = 0; !err && n < event->nr_cpus; n++)
			err = perfnet_slots_open(rec, event, n, req);
		if (err)
			break;
	}
	return err;
}

int perfnet_events_add_latecomers(struct perfnet_recording *rec, struct perfnet_request *req)
{
	struct pid *process;
	struct batch batch;
	u32 index = 0, i;
	int err = 0;

	mutex_lock(&rec->lock);
	while (!err && (process = perfnet_follow_process(rec->follow, index))) {
		find(rec, process, &batch);
		if (fatal_signal_pending(current))
			err = -EINTR;
		else if (batch.len)
			err = admit(rec, &batch, req);
		else
			index++;
		for (i = 0; i < batch.len; i++)
			put_task_struct(batch.tasks[i]);
		cond_resched();
	}
	mutex_unlock(&rec->lock);
	return err;
}

/* A process may never pause between forks, but by @deadline the early ones are over. */
static void enable_copies(struct file *file, unsigned long deadline)
{
	while (perfnet_perf_may_have_disabled_child(file)) {
		perfnet_perf_ioctl(file, PERF_EVENT_IOC_ENABLE, 0);
		if (time_after(jiffies, deadline))
			break;
		fsleep(USEC_PER_MSEC);
	}
}

void perfnet_events_enable_latecomers(struct perfnet_recording *rec)
{
	unsigned long deadline = jiffies + HZ, i;
	struct perfnet_event *event;
	u32 n;

	xa_for_each(&rec->events, i, event) {
		if (!event->takes_latecomers || !event->enabled)
			continue;
		for (n = 0; n < event->nr_cpus * event->nr_tids; n++) {
			if (event->slots[n].file)
				enable_copies(event->slots[n].file, deadline);
			cond_resched();
		}
	}
}
