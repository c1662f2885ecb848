/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's half of a tracepoint's chain, from the steps that ORC has taken before. ORC
 * searches its tables anew for each frame, which is two thirds of the cost of --off-cpu.
 * All of this works in any context.
 */
#ifndef PERFNET_UNWIND_KERNEL_STEPS_H
#define PERFNET_UNWIND_KERNEL_STEPS_H

#include <linux/ptrace.h>

/* A longer chain is left to perf. */
#define PERFNET_KERNEL_STEPS_MOST	48
#define PERFNET_KERNEL_STEPS_HEAD	3

#ifdef CONFIG_UNWINDER_ORC
void perfnet_kernel_steps_init(void);

/*
 * Writes what perf's chain would be, if that has at most @most entries, and returns its
 * length. Otherwise returns 0, or -ENOENT if perfnet_kernel_steps_learn() would help.
 */
int perfnet_kernel_steps_follow(const struct pt_regs *regs, u64 *ips, u32 most);

/* @head is the start of the chain that perf has just made of @regs. */
void perfnet_kernel_steps_learn(const struct pt_regs *regs, const u64 *head);

/* A module's text, from its COMING notice to its GOING one. One caller at a time. */
void perfnet_kernel_steps_add_text(u64 start, u64 size);
void perfnet_kernel_steps_remove_text(u64 start, u64 size);
#else
static inline void perfnet_kernel_steps_init(void)
{
}

static inline int perfnet_kernel_steps_follow(const struct pt_regs *regs, u64 *ips, u32 most)
{
	return 0;
}

static inline void perfnet_kernel_steps_learn(const struct pt_regs *regs, const u64 *head)
{
}

static inline void perfnet_kernel_steps_add_text(u64 start, u64 size)
{
}

static inline void perfnet_kernel_steps_remove_text(u64 start, u64 size)
{
}
#endif

#endif
