// SPDX-License-Identifier: GPL-2.0
/*
 * Fires one tracepoint on CPU 0 from a task, a softirq, an interrupt and an NMI, all at once.
 * Writing N to the parameter "run", on CPU 0, fires it N times in the task, and in the other
 * contexts for as long as that takes. "fired" has the four totals. CPU 1 sends the NMIs.
 */
#include <asm/apic.h>
#include <asm/nmi.h>
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/kthread.h>
#include <linux/module.h>

#define CREATE_TRACE_POINTS
#include "nester_trace.h"

#define GAP_US	100

enum { TASK, SOFTIRQ, INTERRUPT, NMI, CONTEXTS };

static unsigned int fired[CONTEXTS];
module_param_array(fired, uint, NULL, 0444);

static void nester_fire(u32 context)
{
	trace_nest(context, fired[context]);
	WRITE_ONCE(fired[context], fired[context] + 1);
}

static void nester_softirq(struct tasklet_struct *tasklet)
{
	nester_fire(SOFTIRQ);
}

static DECLARE_TASKLET(tasklet, nester_softirq);

static void nester_interrupt(void *unused)
{
	nester_fire(INTERRUPT);
	tasklet_schedule(&tasklet);
}

static int nester_nmi(unsigned int type, struct pt_regs *regs)
{
	if (!smp_processor_id())
		nester_fire(NMI);
	return NMI_HANDLED;
}

/* Each NMI is awaited, so that none is on its way when the handler goes. */
static void nester_send_nmi(void)
{
	unsigned int before = READ_ONCE(fired[NMI]);

	preempt_disable();
	apic->send_IPI_mask(cpumask_of(0), NMI_VECTOR);
	preempt_enable();
	while (READ_ONCE(fired[NMI]) == before)
		cond_resched();
}

static void nester_nothing(void *unused)
{
}

static int nester_disturb(void *unused)
{
	while (!kthread_should_stop()) {
		smp_call_function_single(0, nester_interrupt, NULL, false);
		nester_send_nmi();
		udelay(GAP_US);
		nester_send_nmi();
		udelay(GAP_US);
	}

	/* The calls come in order, so the last has been served when one more has. */
	return smp_call_function_single(0, nester_nothing, NULL, true);
}

static int nester_run(const char *text, const struct kernel_param *param)
{
	struct task_struct *disturber;
	unsigned int count;

	if (kstrtouint(text, 10, &count) || raw_smp_processor_id())
		return -EINVAL;

	disturber = kthread_run_on_cpu(nester_disturb, NULL, 1, "nester/%u");
	if (IS_ERR(disturber))
		return PTR_ERR(disturber);
	while (count--) {
		nester_fire(TASK);
		cond_resched();
	}
	kthread_stop(disturber);
	tasklet_kill(&tasklet);
	return 0;
}

static const struct kernel_param_ops run_ops = { .set = nester_run };
module_param_cb(run, &run_ops, NULL, 0200);

static int __init nester_init(void)
{
	return register_nmi_handler(NMI_LOCAL, nester_nmi, 0, "nester");
}

static void __exit nester_exit(void)
{
	unregister_nmi_handler(NMI_LOCAL, "nester");
}

module_init(nester_init);
module_exit(nester_exit);

MODULE_DESCRIPTION("Fires a tracepoint in every context at once, for perfnet's tests");
MODULE_LICENSE("GPL");
