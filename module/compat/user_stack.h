/* SPDX-License-Identifier: GPL-2.0 */
/* What the unwinder needs of each architecture. All of it works in any context. */
#ifndef PERFNET_COMPAT_USER_STACK_H
#define PERFNET_COMPAT_USER_STACK_H

#include <linux/fs.h>
#include <linux/mm_types.h>
#include <linux/perf_event.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <perfnet/unwind.h>

#include "compat/older.h"

/* r0 to lr */
#define PERFNET_ARM_REGS	0x7fff

#if defined(CONFIG_X86_64)
#include <asm/cpu_entry_area.h>
#include <asm/perf_regs.h>

#define perfnet_user_regs(abi)	((void)(abi), 0xff00ff)
#define perfnet_code_mask(abi)	((void)(abi), U64_MAX)
#define PERFNET_NATIVE_ABI	PERFNET_ABI_X86_64

/* Fills in perfnet_user_regs(). Returns an enum perfnet_abi_number, or -1 if there is none. */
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
#elif defined(CONFIG_ARM64)
#define perfnet_user_regs(abi)	((abi) == PERFNET_ABI_ARM ? PERFNET_ARM_REGS : 0x7fffffff)
#define perfnet_code_mask(abi) \
	((abi) == PERFNET_ABI_ARM ? PERFNET_ARM_CODE_MASK : TASK_SIZE_64 - 1)
#define PERFNET_NATIVE_ABI	PERFNET_ABI_ARM64

static __always_inline int perfnet_read_user_regs(struct pt_regs *user, u64 *regs)
{
	memcpy(regs, user->regs, sizeof(user->regs));
	return compat_user_mode(user) ? PERFNET_ABI_ARM : PERFNET_ABI_ARM64;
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
#elif defined(CONFIG_ARM)
#include <asm/proc-fns.h>

#define perfnet_user_regs(abi)	((void)(abi), PERFNET_ARM_REGS)
#define perfnet_code_mask(abi)	((void)(abi), PERFNET_ARM_CODE_MASK)
#define PERFNET_NATIVE_ABI	PERFNET_ABI_ARM

static __always_inline int perfnet_read_user_regs(struct pt_regs *user, u64 *regs)
{
	int reg;

	for (reg = 0; PERFNET_ARM_REGS >> reg; reg++)
		regs[reg] = user->uregs[reg];
	return PERFNET_ABI_ARM;
}

static __always_inline bool perfnet_user_memory_is_currents(const struct pt_regs *user)
{
	return cpu_get_pgd() == current->mm->pgd;
}
#else	/* require.c leaves only riscv64 */
#define perfnet_user_regs(abi)	((void)(abi), 0xfffffffe)
#define perfnet_code_mask(abi)	((void)(abi), U64_MAX)
#define PERFNET_NATIVE_ABI	PERFNET_ABI_RISCV64

/* The registers lie in perf's order. A 32-bit task has rules that the host does not make. */
static __always_inline int perfnet_read_user_regs(struct pt_regs *user, u64 *regs)
{
	memcpy(regs, user, sizeof(struct user_regs_struct));
#ifdef CONFIG_COMPAT
	if ((user->status & SR_UXL) == SR_UXL_32)
		return -1;
#endif
	return PERFNET_ABI_RISCV64;
}

static __always_inline bool perfnet_user_memory_is_currents(const struct pt_regs *user)
{
	return (csr_read(CSR_SATP) & SATP_PPN) == virt_to_pfn(current->mm->pgd);
}
#endif

#ifndef CONFIG_X86_64
static __always_inline bool perfnet_user_regs_are_saved(const struct pt_regs *regs)
{
	return true;
}
#endif

/*
 * A thread's own data lies just above its stack, and other memory may follow with no gap. Few words
 * of that would be sieved out if they have 32 bits, so there a dump ends at the thread pointer.
 */
static __always_inline unsigned long perfnet_thread_pointer_32(void)
{
#if defined(CONFIG_ARM)
	return current_thread_info()->tp_value[0];
#elif defined(CONFIG_ARM64)
	return is_compat_task() ? current->thread.uw.tp_value : 0;
#else
	return 0;
#endif
}

/* Before 6.5, RISC-V gives a tracepoint's sample zeros, which look like user mode. */
#if defined(CONFIG_RISCV) && !defined(perf_arch_fetch_caller_regs)
#define perfnet_regs_are_users(regs)	(user_mode(regs) && instruction_pointer(regs))
#else
#define perfnet_regs_are_users(regs)	user_mode(regs)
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
