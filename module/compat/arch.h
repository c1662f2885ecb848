/* SPDX-License-Identifier: GPL-2.0 */
/* The differences between architectures, but for those of system calls and of stacks. */
#ifndef PERFNET_COMPAT_ARCH_H
#define PERFNET_COMPAT_ARCH_H

#include <linux/mm.h>
#include <linux/ptrace.h>
#include <linux/sched.h>
#include <linux/vmstat.h>
#include <perfnet/compact.h>

/* A Thumb kernel sets this bit in the address of each function. */
#define PERFNET_THUMB_BIT	((unsigned long)IS_ENABLED(CONFIG_THUMB2_KERNEL))

/* The user registers that a compact sample can have. */
#ifdef CONFIG_ARM64
#define PERFNET_COMPACT_REGS	PERFNET_COMPACT_ARM64_REGS

static inline u64 perfnet_link_register(const struct pt_regs *regs)
{
	return compat_user_mode(regs) ? regs->compat_lr : regs->regs[30];
}
#else
#define PERFNET_COMPACT_REGS	0

static inline u64 perfnet_link_register(const struct pt_regs *regs)
{
	return 0;
}
#endif

/*
 * On x86, perf gives a sample to a KVM guest within an interrupt that the guest's CPU took.
 * Elsewhere it does so whenever that CPU is loaded, which registers a notifier.
 */
static __always_inline bool perfnet_may_sample_guest(void)
{
#if defined(CONFIG_X86_64)
	return current->flags & PF_VCPU && !in_task();
#elif defined(CONFIG_PREEMPT_NOTIFIERS)
	return !hlist_empty(&current->preempt_notifiers);
#else
	return false;
#endif
}

/* 0 if there is none. */
static inline unsigned long perfnet_vdso_address(const struct mm_struct *mm)
{
#if defined(CONFIG_ARM) && !defined(CONFIG_VDSO)
	return 0;
#else
	return (unsigned long)mm->context.vdso;
#endif
}

/* With such a cache, a ring's bytes may be stale at the address that TCP reads them from. */
#ifdef CONFIG_ARM
#include <asm/cachetype.h>
#define perfnet_dcache_aliases()	(cache_is_vivt() || cache_is_vipt_aliasing())
#else
#define perfnet_dcache_aliases()	false
#endif

/* The pages that the kernel cannot have for itself, and how many of those count as available. */
static inline void perfnet_high_memory(unsigned long *total, unsigned long *available)
{
#ifdef CONFIG_HIGHMEM
	struct zone *zone = &NODE_DATA(0)->node_zones[ZONE_HIGHMEM];
	unsigned long free = zone_page_state(zone, NR_FREE_PAGES);

	*total = zone_managed_pages(zone);
	*available = free - min(free, zone_page_state(zone, NR_FREE_CMA_PAGES)) +
		     zone_page_state(zone, NR_ZONE_ACTIVE_FILE) +
		     zone_page_state(zone, NR_ZONE_INACTIVE_FILE);
#else
	*total = 0;
	*available = 0;
#endif
}

#endif
