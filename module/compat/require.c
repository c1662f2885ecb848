// SPDX-License-Identifier: GPL-2.0
/*
 * What perfnet cannot do without. Kbuild compiles this after detect.c and before
 * all else, so that one sentence is not buried under the errors that would follow.
 */
#if !defined(CONFIG_X86_64) && !defined(CONFIG_ARM64) && !defined(CONFIG_ARM) && \
	!(defined(CONFIG_RISCV) && defined(CONFIG_64BIT))
#error "perfnet supports x86-64, arm64, 32-bit ARM and riscv64 only."
#elif defined(CONFIG_CPU_BIG_ENDIAN)
#error "perfnet needs a little-endian kernel: its host reads the rings' bytes as they are."
#elif !defined(CONFIG_MMU)
#error "perfnet needs a kernel with CONFIG_MMU."
#elif !defined(CONFIG_PERF_EVENTS)
#error "perfnet needs a kernel with CONFIG_PERF_EVENTS."
#elif !defined(CONFIG_KALLSYMS)
#error "perfnet needs a kernel with CONFIG_KALLSYMS."
#elif !defined(CONFIG_INET)
#error "perfnet needs a kernel with CONFIG_INET."
#elif !defined(CONFIG_PROC_FS)
#error "perfnet needs a kernel with CONFIG_PROC_FS."
#elif !defined(CONFIG_SYSCTL)
#error "perfnet needs a kernel with CONFIG_SYSCTL."
#elif !defined(CONFIG_SYSFS)
#error "perfnet needs a kernel with CONFIG_SYSFS."
#elif !defined(HAVE_NEW_ENOUGH)
#error "This kernel is too old: perfnet needs Linux 5.10 or later."
#endif
