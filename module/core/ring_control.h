/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The head and the tail in a ring's control page. Both have 64 bits, but a kernel uses only as
 * many as a long has, which on a little-endian machine come first.
 */
#ifndef PERFNET_CORE_RING_CONTROL_H
#define PERFNET_CORE_RING_CONTROL_H

#include "compat/perf_abi.h"
#include "core/env.h"

#define PERFNET_HEAD(control)	((unsigned long *)&(control)->data_head)
#define PERFNET_TAIL(control)	((unsigned long *)&(control)->data_tail)

/* A 32-bit process may run on a 64-bit kernel, which must never see half of a new tail. */
#ifdef __KERNEL__
#define PERFNET_READERS_TAIL(control)	PERFNET_TAIL(control)
#else
#define PERFNET_READERS_TAIL(control)	(&(control)->data_tail)
#endif

#endif
