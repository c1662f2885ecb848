// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "perf/overflow.h"
#include "perf/private.h"

struct perfnet_overflow_stages {
	const struct perfnet_task_filter *filter;	/* or NULL, and then ... */
	pid_t sender;				/* ... only this thread is dropped */
	perf_overflow_handler_t writer;		/* perf's own, which fills the ring */
	struct rcu_head rcu;
};

static bool perfnet_task_filter_passes(const struct perfnet_task_filter *filter)
{
	/* A dead task still runs for a moment, with no pid left to report. */
	return test_bit(perfnet_task_filter_pid(filter, current), filter->pids) &&
	       !READ_ONCE(current->exit_state);
}

static void perfnet_overflow_handler(struct perf_event *event, struct perf_sample_data *data,
				     struct pt_regs *regs)
{
	const struct perfnet_overflow_stages *stages = perfnet_perf_handler_context(event);

	if (perfnet_task_filter_passes(stages->filter))
		stages->writer(event, data, regs);
}

static void perfnet_overflow_skip_sender(struct perf_event *event, struct perf_sample_data *data,
					 struct pt_regs *regs)
{
	const struct perfnet_overflow_stages *stages = perfnet_perf_handler_context(event);

	if (current->pid != stages->sender)
		stages->writer(event, data, regs);
}

int perfnet_overflow_install(struct file *event, const struct perfnet_task_filter *filter)
{
	struct perfnet_overflow_stages *stages = kmalloc(sizeof(*stages), GFP_KERNEL);

	if (!stages)
		return -ENOMEM;

	stages->filter = filter;
	stages->sender = current->pid;
	stages->writer = perfnet_perf_handler(event);
	perfnet_perf_set_handler(event, filter ? perfnet_overflow_handler :
						 perfnet_overflow_skip_sender, stages);
	return 0;
}

void perfnet_overflow_remove(struct file *event)
{
	struct perfnet_overflow_stages *stages;

	/* The context stays, for a call that has read our handler's address already. */
	stages = perfnet_perf_handler_context(perfnet_perf_event(event));
	perfnet_perf_set_handler(event, stages->writer, stages);
	kfree_rcu(stages, rcu);
}
