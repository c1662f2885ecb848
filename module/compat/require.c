// SPDX-License-Identifier: GPL-2.0
/*
 * What perfnet cannot do without. Kbuild compiles this after detect.c and before
 * all else, so that one sentence is not buried under the errors that would follow.
 */
#if !defined(CONFIG_X86_64) && !defined(CONFIG_ARM64)
#error "perfnet supports x86-64 and arm64 only."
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
#elif !defined(HAVE_LOST_SAMPLES) || !defined(HAVE_VMA_ITERATOR)
#error "This kernel is too old: perfnet needs Linux 6.1 or later."
#endif
