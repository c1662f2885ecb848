// SPDX-License-Identifier: GPL-2.0
/* Makes an x86-64 guest's kernel misbehave in the ways that its parameters name. */
#include <linux/file.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/tracepoint.h>
#include <linux/wait.h>

static int lose = -1;
module_param(lose, int, 0600);
MODULE_PARM_DESC(lose, "perf_event_open reads 0 for the argument with this index");

static int refuse;
module_param(refuse, int, 0600);
MODULE_PARM_DESC(refuse, "the security modules refuse every event with this errno");

static bool wake_in_probe;
module_param(wake_in_probe, bool, 0400);
MODULE_PARM_DESC(wake_in_probe, "a tracepoint's probe calls wake_up() at each fork");

static bool keep_events;
module_param(keep_events, bool, 0400);
MODULE_PARM_DESC(keep_events, "the files of the first tracepoint events are held until rmmod");

static struct file *kept[16];
static unsigned int nr_kept;

static int keep_event(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	long fd = regs_return_value(regs);
	struct file *file = fd >= 0 && nr_kept < ARRAY_SIZE(kept) ? fget(fd) : NULL;
	const struct perf_event *event = file ? file->private_data : NULL;

	if (event && event->attr.type == PERF_TYPE_TRACEPOINT)
		kept[nr_kept++] = file;
	else if (file)
		fput(file);
	return 0;
}

static struct kretprobe after_open = {
	.kp.symbol_name = "__x64_sys_perf_event_open",
	.handler = keep_event,
};

static int revive_events(char *text, const struct kernel_param *param)
{
	u64 count = 0, enabled, running;
	unsigned int i;

	for (i = 0; i < nr_kept; i++) {
		kept[i]->f_op->unlocked_ioctl(kept[i], PERF_EVENT_IOC_ENABLE, 0);
		count += perf_event_read_value(kept[i]->private_data, &enabled, &running);
	}
	return sprintf(text, "%llu\n", count);
}

static const struct kernel_param_ops revive_ops = { .get = revive_events };
module_param_cb(revive, &revive_ops, NULL, 0400);
MODULE_PARM_DESC(revive, "reading this enables the held events, and gives their count");

static int lose_argument(struct kprobe *probe, struct pt_regs *regs)
{
	struct pt_regs *call = (struct pt_regs *)regs->di;
	unsigned long *arguments[] = { &call->di, &call->si, &call->dx, &call->r10, &call->r8 };

	if (lose >= 0 && lose < ARRAY_SIZE(arguments))
		*arguments[lose] = 0;
	return 0;
}

static struct kprobe at_open = {
	.symbol_name = "__x64_sys_perf_event_open",
	.pre_handler = lose_argument,
};

static int refuse_event(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	if (refuse)
		regs_set_return_value(regs, -refuse);
	return 0;
}

static struct kretprobe after_security = {
	.kp.symbol_name = "security_perf_event_open",
	.handler = refuse_event,
};

static struct tracepoint *fork_point;

static void find_fork_point(struct tracepoint *point, void *data)
{
	if (!strcmp(point->name, "sched_process_fork"))
		fork_point = point;
}

static void wake_at_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	static DECLARE_WAIT_QUEUE_HEAD(queue);

	wake_up(&queue);
}

static int __init saboteur_init(void)
{
	int err;

	if (keep_events)
		return register_kretprobe(&after_open);
	if (wake_in_probe) {
		for_each_kernel_tracepoint(find_fork_point, NULL);
		return tracepoint_probe_register(fork_point, wake_at_fork, NULL);
	}

	err = register_kprobe(&at_open);
	if (err)
		return err;
	err = register_kretprobe(&after_security);
	if (err)
		unregister_kprobe(&at_open);
	return err;
}

static void __exit saboteur_exit(void)
{
	if (keep_events) {
		unregister_kretprobe(&after_open);
		while (nr_kept)
			fput(kept[--nr_kept]);
	} else if (wake_in_probe) {
		tracepoint_probe_unregister(fork_point, wake_at_fork, NULL);
		tracepoint_synchronize_unregister();
	} else {
		unregister_kretprobe(&after_security);
		unregister_kprobe(&at_open);
	}
}

module_init(saboteur_init);
module_exit(saboteur_exit);

MODULE_DESCRIPTION("Makes the kernel misbehave, for perfnet's tests");
MODULE_LICENSE("GPL");
