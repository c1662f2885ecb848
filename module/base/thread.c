// SPDX-License-Identifier: GPL-2.0
#include <linux/kthread.h>
#include <linux/sched/isolation.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "base/thread.h"
#include "compat/compat.h"

struct perfnet_thread {
	struct task_struct *task;
	struct delayed_work watchdog;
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

/* Ends a wait for a file system or an address space that does not answer. */
static void perfnet_thread_interrupt(struct work_struct *work)
{
	send_sig(SIGKILL, container_of(work, struct perfnet_thread, watchdog.work)->task, 1);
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
		queue_delayed_work(system_long_wq, &thread->watchdog, seconds * HZ);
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

void perfnet_os_set_realtime(bool realtime)
{
	if (realtime && current->policy != SCHED_FIFO)
		sched_set_fifo_low(current);
	else if (!realtime && current->policy == SCHED_FIFO)
		sched_set_normal(current, 0);
}
