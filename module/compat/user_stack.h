/* SPDX-License-Identifier: GPL-2.0 */
/* What the unwinder needs of each architecture. All of it works in any context. */
#ifndef PERFNET_COMPAT_USER_STACK_H
#define PERFNET_COMPAT_USER_STACK_H

#include <linux/fs.h>
#include <linux/mm_types.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <perfnet/unwind.h>

#include "detected.h"

#if defined(CONFIG_X86_64)
#include <asm/cpu_entry_area.h>
#include <asm/perf_regs.h>

#define PERFNET_USER_REGS	0xff00ff
#define PERFNET_CODE_MASK	U64_MAX

/* Fills in PERFNET_USER_REGS. Returns an enum perfnet_abi_number, or -1 if the task has none. */
static __always_inline int perfnet_read_user_regs(struct pt_regs *user, u64 *regs)
{
	regs[PERF_REG_X86_AX] = user->ax;
	regs[PERF_REG_X86_BX] = user->bx;
	regs[PERF_REG_X86_CX] = user->cx;
	regs[PERF_REG_X86_DX] = user->dx;
	regs[PERF_REG_X86_SI] = user->si;
	regs[PERF_REG_X86_DI] = user->di;
	regs[PERF_REG_X86_BP] = user->bp;
	regs[PERF_REG_X86_SP] = user->sp;
	regs[PERF_REG_X86_R8] = user->r8;
	regs[PERF_REG_X86_R9] = user->r9;
	regs[PERF_REG_X86_R10] = user->r10;
	regs[PERF_REG_X86_R11] = user->r11;
	regs[PERF_REG_X86_R12] = user->r12;
	regs[PERF_REG_X86_R13] = user->r13;
	regs[PERF_REG_X86_R14] = user->r14;
	regs[PERF_REG_X86_R15] = user->r15;
	return user_64bit_mode(user) ? PERFNET_ABI_X86_64 : PERFNET_ABI_I386;
}

/*
 * An NMI can come before an entry into the kernel has saved them. The kernel's sp is then
 * still the user's, or on the entry stack, or among the registers.
 */
static __always_inline bool perfnet_user_regs_are_saved(const struct pt_regs *regs)
{
	return !in_nmi() || ((long)regs->sp < 0 && regs->sp - CPU_ENTRY_AREA_BASE >= P4D_SIZE &&
			     regs->sp - 1 - (unsigned long)task_pt_regs(current) >= sizeof(*regs));
}

/*
 * Within a context switch, or a call to the firmware, the CPU has other page tables. This copy
 * is the only export that checks for that. A page fault may be for sp's page, or for ip's.
 */
static __always_inline bool perfnet_user_memory_is_currents(const struct pt_regs *user)
{
	u8 byte;

	return !copy_from_user_nmi(&byte, (const void __user *)user->sp, sizeof(byte)) ||
	       !copy_from_user_nmi(&byte, (const void __user *)user->ip, sizeof(byte));
}
#else	/* require.c leaves only arm64 */
#define PERFNET_USER_REGS	0x7fffffff
#define PERFNET_CODE_MASK	(TASK_SIZE_64 - 1)

static __always_inline int perfnet_read_user_regs(struct pt_regs *user, u64 *regs)
{
	memcpy(regs, user->regs, sizeof(user->regs));
	return compat_user_mode(user) ? -1 : PERFNET_ABI_ARM64;
}

static __always_inline bool perfnet_user_regs_are_saved(const struct pt_regs *regs)
{
	return true;
}

static __always_inline bool perfnet_user_memory_is_currents(const struct pt_regs *user)
{
#ifdef CONFIG_ARM64_SW_TTBR0_PAN
	/* Each access then loads the task's own. */
	if (system_uses_ttbr0_pan())
		return true;
#endif
	return !((read_sysreg(ttbr0_el1) ^ virt_to_phys(current->mm->pgd)) & GENMASK_ULL(47, 6));
}
#endif

/* Threads of a process that never run in user space. The second kind came in 6.4. */
#ifdef PF_USER_WORKER
#define PERFNET_PF_NO_USER	(PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER)
#else
#define PERFNET_PF_NO_USER	(PF_KTHREAD | PF_IO_WORKER)
#endif

/* Added in 6.6. */
#ifndef HAVE_INODE_GET_CTIME
static inline struct timespec64 inode_get_ctime(const struct inode *inode)
{
	return inode->i_ctime;
}
#endif

#endif
