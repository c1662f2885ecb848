/* SPDX-License-Identifier: GPL-2.0 */
/* Lines on stderr. They may hold a peer's text, and a peer can cause them at will. */
#ifndef PERFNET_MINI_LOG_H
#define PERFNET_MINI_LOG_H

#include "mini/base.h"

__printf(1, 2) void log_notice(const char *fmt, ...);

/* Both set the status's last error; only the first prints it. */
__printf(1, 2) void log_error(const char *fmt, ...);
__printf(1, 2) void log_quietly(const char *fmt, ...);

void log_show(struct perfnet_buffer *out);

#endif
