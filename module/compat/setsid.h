/* SPDX-License-Identifier: GPL-2.0 */
/* The names under which the handler of setsid() may appear in the kernel's symbols. */
#ifndef PERFNET_COMPAT_SETSID_H
#define PERFNET_COMPAT_SETSID_H

/* On x86 a call with no arguments has one function under three names, and any may come first. */
#if defined(CONFIG_X86_64)
#define PERFNET_SETSID_HANDLERS	"__do_sys_setsid", "__x64_sys_setsid", "__ia32_sys_setsid"
#else	/* require.c leaves only arm64 */
#define PERFNET_SETSID_HANDLERS	"__arm64_sys_setsid"
#endif

#endif
