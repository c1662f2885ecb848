// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>
#include <linux/sched/signal.h>

#include "core/event.h"
#include "perf/private.h"
#include "record/copies.h"
#include "record/follow.h"
#include "record/new_threads.h"
#include "record/recording.h"

#define BATCH		32

/* A task has its start time a little before it can be seen in /proc. */
#define YOUNG_MARGIN_NS	NSEC_PER_SEC

struct perfnet_thread_batch {
	u32 len;
	struct task_struct *tasks[BATCH];
};

/* The host has been told its ids, so a new thread can only join an event whose threads share one. */
static bool perfnet_event_takes_new_threads(const struct perfnet_event *event)
{
	for (; event; event = event->leader) {
		if (event->tids[0] < 0 || !event->attr.inherit ||
		    !(event->flags & PERFNET_OPEN_ONE_ID))
			return false;
	}
	return true;
}

static bool perfnet_event_open_on(const struct perfnet_event *event, u32 n)
{
	u32 t = 0;

	while (t < event->nr_tids && !event->cpus[n].slots[t].file)
		t++;
	return t < event->nr_tids;
}

static bool perfnet_thread_lacks_event(struct task_struct *task, const struct perfnet_event *event)
{
	u32 i = event->nr_cpus;
	bool missing;

	/* CPUs are opened in order, so a thread that has the last has them all. */
	while (i && !perfnet_event_open_on(event, i - 1))
		i--;
	missing = i && !perfnet_perf_task_has_event(task, event->cpus[i - 1].slots->id);

	/* A thread that has been tried is not tried again, which bounds the search. */
	for (i = 0; missing && i < event->nr_tids; i++)
		missing = event->tids[i] != task->pid;
	return missing;
}

/* Only a group's leader counts, since no member can be added to an inherited one. */
static bool perfnet_thread_is_new(struct task_struct *task, struct perfnet_recording *rec)
{
	struct perfnet_event *event;
	u32 i;

	if (task->start_time + YOUNG_MARGIN_NS < rec->began || task->flags & PF_EXITING)
		return false;

	perfnet_array_for_each(&rec->events, i, event) {
		if (!event->leader && perfnet_event_takes_new_threads(event) &&
		    perfnet_thread_lacks_event(task, event))
			return true;
	}
	return false;
}

static void perfnet_new_threads_find(struct perfnet_recording *rec, struct pid *process,
				     struct perfnet_thread_batch *batch)
{
	struct task_struct *leader, *task;

	batch->len = 0;
	rcu_read_lock();
	leader = pid_task(process, PIDTYPE_PID);
	if (leader) {
		for_each_thread(leader, task) {
			if (batch->len < BATCH && perfnet_thread_is_new(task, rec))
				batch->tasks[batch->len++] = get_task_struct(task);
		}
	}
	rcu_read_unlock();
}

/* A slot that the thread has inherited is left closed, like one of a thread that has ended. */
static int perfnet_event_add_slots(struct perfnet_event *event,
				   const struct perfnet_thread_batch *batch)
{
	u32 old = event->nr_tids, width = old + batch->len, n, t;
	struct perfnet_event_slot *slots = perfnet_zalloc(event->nr_cpus * width * sizeof(*slots));
	pid_t *tids = perfnet_zalloc(width * sizeof(*tids));

	if (!slots || !tids) {
		perfnet_free(slots);
		perfnet_free(tids);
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

	perfnet_free(event->slots);
	perfnet_free(event->tids);
	event->slots = slots;
	event->tids = tids;
	event->nr_tids = width;
	return 0;
}

/* Leaders come before their members, so a member never has more slots than its leader. */
static int perfnet_new_threads_open(const struct perfnet_thread_batch *batch,
				    struct perfnet_request *req)
{
	struct perfnet_recording *rec = req->rec;
	struct perfnet_event *event;
	int err = 0;
	u32 i, n;

	perfnet_array_for_each(&rec->events, i, event) {
		if (!perfnet_event_takes_new_threads(event))
			continue;

		err = perfnet_check_slots(req, event->nr_cpus * batch->len) ?:
		      perfnet_event_add_slots(event, batch);
		if (!err)
			rec->nr_slots += event->nr_cpus * batch->len;
		for (n = 0; !err && n < event->nr_cpus; n++)
			err = perfnet_slots_open(event, n, req);
		err = perfnet_copies_count(event, req) ?: err;
		if (err)
			break;
	}
	return err;
}

int perfnet_new_threads_add(struct perfnet_request *req)
{
	struct perfnet_recording *rec = req->rec;
	struct perfnet_thread_batch batch;
	struct pid *process;
	u32 index = 0, i;
	int err = 0;

	mutex_lock(&rec->lock);
	while (!err && (process = perfnet_follow_process(rec->os->follow, index))) {
		perfnet_new_threads_find(rec, process, &batch);
		err = perfnet_os_checkpoint(req);
		if (!err && batch.len)
			err = perfnet_new_threads_open(&batch, req);
		else
			index++;
		for (i = 0; i < batch.len; i++)
			put_task_struct(batch.tasks[i]);
	}
	mutex_unlock(&rec->lock);
	return err;
}

/* A process may fork without pause, but by @deadline the forks that raced with us are over. */
static void perfnet_switch_inherited(struct file *file, bool enabled, unsigned long deadline)
{
	unsigned int command = enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;

	while (perfnet_perf_may_have_stray_child(file, enabled)) {
		perfnet_os_perf_ioctl(file, command, 0);
		if (time_after(jiffies, deadline))
			break;
		fsleep(USEC_PER_MSEC);
	}
}

void perfnet_new_threads_switch(struct perfnet_recording *rec)
{
	unsigned long deadline = jiffies + HZ;
	struct perfnet_event *event;
	u32 i, n;

	perfnet_array_for_each(&rec->events, i, event) {
		if (!event->has_run || event->tids[0] < 0 || !event->attr.inherit)
			continue;
		for (n = 0; n < event->nr_cpus * event->nr_tids; n++) {
			if (event->slots[n].file)
				perfnet_switch_inherited(event->slots[n].file, event->enabled,
							 deadline);
			cond_resched();
		}
	}
}
