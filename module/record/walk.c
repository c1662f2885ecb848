// SPDX-License-Identifier: GPL-2.0
/*
 * Describes the tasks that exist, in perf's records. Each request gives one
 * piece and a cursor, so nothing is locked between pieces or while they are sent.
 */
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "base/task.h"
#include "compat/compat.h"
#include "lib/records.h"
#include "record/recording.h"
#include "record/walk_maps.h"

/* Rings and acks wait while a piece is made. */
#define PIECE_SIZE	(240 << 10)
#define PIECE_TIME	DIV_ROUND_UP(HZ, 50)
#define PIDS_AT_ONCE	128

/* A task has its start time a little before its FORK record. */
#define YOUNG_MARGIN_NS	(100 * NSEC_PER_MSEC)

/*
 * Processes come before all threads: a thread's id can be lower than its
 * leader's, and a reader starts a process afresh at the leader's FORK.
 */
static bool perfnet_walk_wants(const struct perfnet_walk *walk, pid_t only,
			       struct task_struct *task)
{
	return thread_group_leader(task) == (walk->phase == PERFNET_WALK_PROCESSES) &&
	       (!only || task->tgid == only);
}

static void perfnet_walk_move_to(struct perfnet_walk *walk, u32 pid)
{
	if (pid != walk->pid)
		walk->address = 0;
	walk->pid = pid;
}

/* The pid only ever rises, so the walk ends however fast tasks are born. */
static struct task_struct *perfnet_walk_next_task(struct perfnet_walk *walk, pid_t only)
{
	struct task_struct *task = NULL;
	int i;

	rcu_read_lock();
	for (i = 0; !task && i < PIDS_AT_ONCE; i++) {
		struct pid *pid = perfnet_find_ge_pid(walk->pid);

		if (!pid) {
			walk->phase++;
			perfnet_walk_move_to(walk, 0);
			break;
		}
		perfnet_walk_move_to(walk, pid_nr(pid));
		task = pid_task(pid, PIDTYPE_PID);
		if (task && perfnet_walk_wants(walk, only, task)) {
			get_task_struct(task);
		} else {
			task = NULL;
			perfnet_walk_move_to(walk, walk->pid + 1);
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
static void perfnet_walk_put_task(struct perfnet_request *req, const struct perfnet_walk *walk,
				  struct task_struct *task)
{
	bool timed = task->start_time + YOUNG_MARGIN_NS > req->rec->began ||
		     walk->flags & PERFNET_WALK_TIMED;
	u64 time = timed ? perfnet_os_recording_time(req->rec, false) : 0;
	char comm[TASK_COMM_LEN];
	pid_t ppid = 0;

	get_task_comm(comm, task);
	rcu_read_lock();
	if (pid_alive(task))
		ppid = rcu_dereference(task->real_parent)->tgid;
	rcu_read_unlock();
	perfnet_put_task(&req->out, task->tgid, walk->pid, ppid, time, comm);
}

/* Returns 1 when the task is done. */
static int perfnet_walk_task(struct perfnet_request *req, struct perfnet_walk *walk,
			     struct task_struct *task)
{
	struct mm_struct *mm;
	int ret;

	if (!walk->address)
		perfnet_walk_put_task(req, walk, task);
	if (walk->phase != PERFNET_WALK_PROCESSES || walk->flags & PERFNET_WALK_NO_MAPS)
		return 1;

	mm = perfnet_process_mm(task);
	if (!mm)
		return 1;
	ret = perfnet_walk_maps(&req->rec->os->walk_files, mm, task->tgid, walk, &req->out);
	perfnet_put_mm(mm);

	if (ret < 0 && fatal_signal_pending(current)) {
		walk->skipped++;
		return 1;
	}
	return ret;
}

static int perfnet_walk_piece(struct perfnet_request *req, struct perfnet_walk *walk, pid_t only)
{
	unsigned long deadline = jiffies + PIECE_TIME;

	while (walk->phase < PERFNET_WALK_DONE && req->out.len < PIECE_SIZE &&
	       time_before_eq(jiffies, deadline) && !fatal_signal_pending(current)) {
		struct task_struct *task = perfnet_walk_next_task(walk, only);
		int ret = 0;

		if (task) {
			ret = perfnet_walk_task(req, walk, task);
			put_task_struct(task);
		}
		if (ret < 0 || req->out.error)
			return req->out.error ?: ret;
		if (ret)
			perfnet_walk_move_to(walk, walk->pid + 1);
		cond_resched();
	}
	return 0;
}

static pid_t perfnet_process_of(u32 tid)
{
	struct task_struct *task = perfnet_find_task(tid);
	pid_t tgid = task ? task->tgid : -1;

	if (task)
		put_task_struct(task);
	return tgid;
}

int perfnet_os_walk(struct perfnet_request *req, struct perfnet_walk *walk)
{
	int err = perfnet_walk_piece(req, walk, walk->only ? perfnet_process_of(walk->only) : 0);

	if (err || walk->phase != PERFNET_WALK_PROCESSES)
		perfnet_walk_files_free(&req->rec->os->walk_files);
	return err;
}
