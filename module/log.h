/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFNET_LOG_H
#define PERFNET_LOG_H

#include "lib/buffer.h"

/*
 * For anything that a peer can cause or spell: escaped, rate-limited, and kept
 * for /proc/perfnet. The quiet form is only kept.
 */
__printf(1, 2) void perfnet_log(const char *fmt, ...);
__printf(1, 2) void perfnet_log_quietly(const char *fmt, ...);

void perfnet_log_show(struct perfnet_buffer *out);

#endif
