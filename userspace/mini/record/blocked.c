// SPDX-License-Identifier: GPL-2.0
/* /proc has only a blocked task's sp and ip. ptrace would give the rest, but ends its wait. */
#include <sys/uio.h>

#include "mini/base/proc.h"
#include "mini/record/blocked.h"

#if defined(__aarch64__) || defined(__arm__)
#define WIDE_ABI	PERFNET_ABI_ARM64
#define NARROW_ABI	PERFNET_ABI_ARM
#elif defined(__riscv)
#define WIDE_ABI	PERFNET_ABI_RISCV64
#define NARROW_ABI	PERFNET_ABI_RISCV64
#else
#define WIDE_ABI	PERFNET_ABI_X86_64
#define NARROW_ABI	PERFNET_ABI_I386
#endif

/* The last two words are sp and ip, whether or not the task is in a system call. */
static bool read_registers(u32 tid, struct perfnet_dump *dump)
{
	char text[256], *rest = text, *word;

	file_text(text, sizeof(text), "/proc/%u/syscall", tid);
	while (*(word = next_word(&rest))) {
		dump->sp = dump->ip;
		dump->ip = strtoull(word, NULL, 0);
	}
	dump->abi = (dump->sp | dump->ip) >> 32 ? WIDE_ABI : NARROW_ABI;
	return dump->ip;
}

void look_at_task(u32 tid, struct perfnet_blocked_task *blocked,
		  struct perfnet_buffer *kernel_stack, struct perfnet_request *req __always_unused)
{
	struct iovec ours = { blocked->stack, sizeof(blocked->stack) }, theirs = ours;
	scoped_fd fd = file_open(O_RDONLY, "/proc/%u/stack", tid);
	struct task task;
	ssize_t got;

	if (!proc_task(tid, &task))
		return;
	blocked->state = task.state;
	if (task.state == 'R')
		return;

	if (fd >= 0)
		file_read_all(fd, kernel_stack);
	/* A 32-bit recorder cannot name the addresses of a 64-bit process. */
	if (!read_registers(tid, &blocked->dump) || blocked->dump.sp != (uintptr_t)blocked->dump.sp)
		return;
	theirs.iov_base = (void *)(uintptr_t)perfnet_blocked_stack_start(&blocked->dump);
	got = process_vm_readv((pid_t)tid, &ours, 1, &theirs, 1, 0);
	blocked->len = MAX(got, 0);
}
