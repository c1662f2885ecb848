/* SPDX-License-Identifier: GPL-2.0 */
/* The core's clocks, threads and log, from the C library. */
#ifndef PERFNET_MINI_BASE_SYSTEM_H
#define PERFNET_MINI_BASE_SYSTEM_H

#include "mini/base/base.h"

/* Prints a line that is no error. */
__printf(1, 2) void log_notice(const char *fmt, ...);

#endif
