/* SPDX-License-Identifier: GPL-2.0 */
/* The log, for anything that a peer can cause or spell. */
#ifndef PERFNET_CORE_LOG_H
#define PERFNET_CORE_LOG_H

#include "lib/buffer.h"

/* Both escape the line, and keep it as the status's last error. Only the first prints it. */
__printf(1, 2) void perfnet_log(const char *fmt, ...);
__printf(1, 2) void perfnet_log_quietly(const char *fmt, ...);

void perfnet_log_show(struct perfnet_buffer *out);

#endif
