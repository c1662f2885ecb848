/* SPDX-License-Identifier: GPL-2.0 */
/* How each architecture names the handlers of system calls, and passes them their arguments. */
#ifndef PERFNET_COMPAT_SYSCALL_H
#define PERFNET_COMPAT_SYSCALL_H

#include <linux/ptrace.h>
#include <linux/string.h>

/* One function may have several names in the kernel's symbols, and any may come first. */
#if defined(CONFIG_X86_64)
#define PERFNET_OPEN_HANDLERS	"__x64_sys_perf_event_open"
#define PERFNET_SETSID_HANDLERS	"__do_sys_setsid", "__x64_sys_setsid", "__ia32_sys_setsid"

static inline void perfnet_set_arguments(struct pt_regs *regs, const unsigned long args[5])
{
	regs->di = args[0];
	regs->si = args[1];
	regs->dx = args[2];
	regs->r10 = args[3];
	regs->r8 = args[4];
}
#elif defined(CONFIG_ARM64)
#define PERFNET_OPEN_HANDLERS	"__arm64_sys_perf_event_open"
#define PERFNET_SETSID_HANDLERS	"__arm64_sys_setsid"

static inline void perfnet_set_arguments(struct pt_regs *regs, const unsigned long args[5])
{
	memcpy(regs->regs, args, 5 * sizeof(args[0]));
	/* Linux 7.3 reads the first from here. Every kernel has the field, and fills in both. */
	regs->orig_x0 = args[0];
}
#elif defined(CONFIG_RISCV) && defined(CONFIG_ARCH_HAS_SYSCALL_WRAPPER)
#define PERFNET_OPEN_HANDLERS	"__riscv_sys_perf_event_open"
#define PERFNET_SETSID_HANDLERS	"__riscv_sys_setsid"

static inline void perfnet_set_arguments(struct pt_regs *regs, const unsigned long args[5])
{
	regs->orig_a0 = args[0];
	regs->a0 = args[0];
	regs->a1 = args[1];
	regs->a2 = args[2];
	regs->a3 = args[3];
	regs->a4 = args[4];
}
#else	/* ARM, and RISC-V before 6.6 */
#define PERFNET_OPEN_HANDLERS	"sys_perf_event_open", "__se_sys_perf_event_open"
#define PERFNET_SETSID_HANDLERS	"sys_setsid"
#endif

/* With CFI, each call must have the very type of its handler. */
static inline long perfnet_call_open(unsigned long address, const unsigned long args[5])
{
#ifdef CONFIG_ARCH_HAS_SYSCALL_WRAPPER
	long (*handler)(const struct pt_regs *regs) = (void *)address;
	struct pt_regs regs = {};

	perfnet_set_arguments(&regs, args);
	return handler(&regs);
#else
	long (*handler)(long attr, long pid, long cpu, long group, long flags) = (void *)address;

	return handler(args[0], args[1], args[2], args[3], args[4]);
#endif
}

static inline long perfnet_call_setsid(unsigned long address)
{
#ifdef CONFIG_ARCH_HAS_SYSCALL_WRAPPER
	long (*handler)(const struct pt_regs *regs) = (void *)address;
	const struct pt_regs no_arguments = {};

	return handler(&no_arguments);
#else
	long (*handler)(void) = (void *)address;

	return handler();
#endif
}

#endif
