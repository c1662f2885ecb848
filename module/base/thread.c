// SPDX-License-Identifier: GPL-2.0
#include <linux/kthread.h>
#include <linux/sched/isolation.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "base/alarm.h"
#include "base/thread.h"
#include "compat/compat.h"

/* This is within the host's limit for silence. */
#define LONGEST_REPRIEVE_MS	20000

struct perfnet_thread {
	struct task_struct *task;
	struct delayed_work watchdog;
	u64 watched_ms, watched_cpu_ns;	/* the clock and the CPU time when that was set */
	void (*fn)(void *data);
	void *data;
};

/* Keeps off the CPUs of isolcpus= and those of nohz_full=. */
static void perfnet_thread_avoid_isolated_cpus(void)
{
	const struct cpumask *scheduled = housekeeping_cpumask(HK_TYPE_DOMAIN);
	cpumask_var_t both;

	set_cpus_allowed_ptr(current, scheduled);
	if (!alloc_cpumask_var(&both, GFP_KERNEL))
		return;
	if (cpumask_and(both, scheduled, housekeeping_cpumask(HK_TYPE_TICK)))
		set_cpus_allowed_ptr(current, both);
	free_cpumask_var(both);
}

static int perfnet_thread_main(void *data)
{
	struct fs_struct *own_fs = perfnet_borrow_init_root();
	struct perfnet_thread *thread = data;

	allow_kernel_signal(SIGKILL);
	perfnet_thread_avoid_isolated_cpus();
	thread->fn(thread->data);
	perfnet_return_init_root(own_fs);
	return 0;
}

/* Whether the request is slow only because other tasks have the CPU. */
static bool perfnet_thread_lacks_cpu(const struct perfnet_thread *thread)
{
	u64 cpu_ns = READ_ONCE(thread->task->se.sum_exec_runtime) - thread->watched_cpu_ns;
	u64 ms = perfnet_os_now_ms() - thread->watched_ms;

	return task_is_running(thread->task) && cpu_ns < ms * NSEC_PER_MSEC / 4 &&
	       ms < LONGEST_REPRIEVE_MS;
}

/* Ends a wait for a file system or an address space that does not answer. */
static void perfnet_thread_interrupt(struct work_struct *work)
{
	struct perfnet_thread *thread = container_of(work, struct perfnet_thread, watchdog.work);

	if (perfnet_thread_lacks_cpu(thread))
		queue_delayed_work(perfnet_wq, &thread->watchdog, HZ / 2);
	else
		send_sig(SIGKILL, thread->task, 1);
}

int perfnet_os_thread_start(struct perfnet_thread **thread, void (*fn)(void *data), void *data,
			    const char *name)
{
	struct perfnet_thread *new = kzalloc(sizeof(*new), GFP_KERNEL);
	struct task_struct *task;

	if (!new)
		return -ENOMEM;

	task = kthread_create(perfnet_thread_main, new, "%s", name);
	if (IS_ERR(task)) {
		kfree(new);
		return PTR_ERR(task);
	}

	new->task = get_task_struct(task);
	new->fn = fn;
	new->data = data;
	INIT_DELAYED_WORK(&new->watchdog, perfnet_thread_interrupt);
	*thread = new;
	wake_up_process(task);
	return 0;
}

void perfnet_os_thread_join(struct perfnet_thread *thread)
{
	kthread_stop(thread->task);
	put_task_struct(thread->task);
	kfree(thread);
}

void perfnet_thread_set_watchdog(struct perfnet_thread *thread, unsigned int seconds)
{
	if (seconds) {
		thread->watched_ms = perfnet_os_now_ms();
		thread->watched_cpu_ns = current->se.sum_exec_runtime;
		queue_delayed_work(perfnet_wq, &thread->watchdog, seconds * HZ);
	} else {
		cancel_delayed_work_sync(&thread->watchdog);
		flush_signals(current);
	}
}

int perfnet_os_checkpoint(struct perfnet_request *req)
{
	cond_resched();
	return fatal_signal_pending(current) ? -EINTR : 0;
}

void perfnet_os_set_realtime(struct perfnet_thread *thread, bool realtime)
{
	if (realtime)
		sched_set_fifo_low(thread->task);
	else
		sched_set_normal(thread->task, 0);
}
