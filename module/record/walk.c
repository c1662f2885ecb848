// SPDX-License-Identifier: GPL-2.0
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "lib/payload.h"
#include "lib/records.h"
#include "record/walk.h"
#include "task.h"

/* Rings and acks wait for at most about this long. */
#define PIECE_TIME	DIV_ROUND_UP(HZ, 50)
#define PIDS_AT_ONCE	128

/* A task has its start time a little before its FORK record. */
#define YOUNG_MARGIN_NS	(100 * NSEC_PER_MSEC)

struct walk {
	struct perfnet_recording *rec;
	struct perfnet_buffer *out;
	u32 flags, phase, pid, skipped;
	pid_t only;		/* a process id, or 0 */
	u64 address;
};

/*
 * Processes come before all threads: a thread's id can be lower than its
 * leader's, and a reader starts a process afresh at the leader's FORK.
 */
static bool is_wanted(const struct walk *walk, struct task_struct *task)
{
	return thread_group_leader(task) == (walk->phase == PERFNET_WALK_PROCESSES) &&
	       (!walk->only || task->tgid == walk->only);
}

static void move_to(struct walk *walk, u32 pid)
{
	if (pid != walk->pid)
		walk->address = 0;
	walk->pid = pid;
}

/* The pid only ever rises, so the walk ends however fast tasks are born. */
static struct task_struct *next_task_of(struct walk *walk)
{
	struct task_struct *task = NULL;
	int i;

	rcu_read_lock();
	for (i = 0; !task && i < PIDS_AT_ONCE; i++) {
		struct pid *pid = find_ge_pid(walk->pid, &init_pid_ns);

		if (!pid) {
			walk->phase++;
			move_to(walk, 0);
			break;
		}
		move_to(walk, pid_nr(pid));
		task = pid_task(pid, PIDTYPE_PID);
		if (task && is_wanted(walk, task)) {
			get_task_struct(task);
		} else {
			task = NULL;
			move_to(walk, walk->pid + 1);
		}
	}
	rcu_read_unlock();
	return task;
}

/*
 * A reader gives the child in a live FORK its parent's maps, and the walk may
 * have seen those after a later exec. So a young task gets a time, taken
 * before anything is read, which puts its own maps after that FORK.
 */
static void put_task(struct walk *walk, struct task_struct *task)
{
	bool young = task->start_time + YOUNG_MARGIN_NS > walk->rec->began;
	u64 time = young || walk->flags & PERFNET_WALK_TIMED ? walk->rec->clock() : 0;
	char comm[TASK_COMM_LEN];
	pid_t ppid = 0;

	get_task_comm(comm, task);
	rcu_read_lock();
	if (pid_alive(task))
		ppid = rcu_dereference(task->real_parent)->tgid;
	rcu_read_unlock();
	perfnet_put_task(walk->out, task->tgid, walk->pid, ppid, time, comm);
}

/* Returns 1 when the task is done. */
static int visit(struct walk *walk, struct task_struct *task)
{
	struct mm_struct *mm;
	int ret;

	if (!walk->address)
		put_task(walk, task);
	if (walk->phase != PERFNET_WALK_PROCESSES || walk->flags & PERFNET_WALK_NO_MAPS)
		return 1;

	mm = perfnet_process_mm(task);
	if (!mm)
		return 1;
	ret = perfnet_walk_maps(walk->rec, mm, task->tgid, walk->flags, &walk->address, walk->out);
	mmput_async(mm);

	if (ret < 0 && fatal_signal_pending(current)) {
		walk->skipped++;
		return 1;
	}
	return ret;
}

static int walk_piece(struct walk *walk)
{
	unsigned long deadline = jiffies + PIECE_TIME;

	while (walk->phase < PERFNET_WALK_DONE && walk->out->len < PERFNET_WALK_PIECE &&
	       time_before_eq(jiffies, deadline) && !fatal_signal_pending(current)) {
		struct task_struct *task = next_task_of(walk);
		int ret = 0;

		if (task) {
			ret = visit(walk, task);
			put_task_struct(task);
		}
		if (ret < 0 || walk->out->error)
			return walk->out->error ?: ret;
		if (ret)
			move_to(walk, walk->pid + 1);
		cond_resched();
	}
	return 0;
}

static pid_t process_of(u32 tid)
{
	struct task_struct *task = perfnet_find_task(tid);
	pid_t tgid = task ? task->tgid : -1;

	if (task)
		put_task_struct(task);
	return tgid;
}

int perfnet_walk(struct perfnet_recording *rec, struct perfnet_request *req)
{
	struct walk walk = { .rec = rec, .out = &req->out };
	struct perfnet_cursor cursor;
	int err;

	err = perfnet_get_cursor(req, &cursor);
	if (err)
		return err;

	walk.flags = le32_to_cpu(cursor.flags);
	walk.phase = le32_to_cpu(cursor.phase);
	walk.pid = le32_to_cpu(cursor.pid);
	walk.address = le64_to_cpu(cursor.address);
	walk.skipped = le32_to_cpu(cursor.skipped);
	walk.only = cursor.only ? process_of(le32_to_cpu(cursor.only)) : 0;

	perfnet_put(&req->out, &cursor, sizeof(cursor));
	err = req->out.error ?: walk_piece(&walk);
	if (err || walk.phase != PERFNET_WALK_PROCESSES)
		perfnet_walk_forget(rec);
	if (err)
		return err;

	cursor.phase = cpu_to_le32(walk.phase);
	cursor.pid = cpu_to_le32(walk.pid);
	cursor.address = cpu_to_le64(walk.address);
	cursor.skipped = cpu_to_le32(walk.skipped);
	memcpy(req->out.data, &cursor, sizeof(cursor));
	return 0;
}
