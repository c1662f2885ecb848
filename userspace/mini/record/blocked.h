/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFNET_MINI_RECORD_BLOCKED_H
#define PERFNET_MINI_RECORD_BLOCKED_H

#include "core/blocked.h"

void look_at_task(u32 tid, struct perfnet_blocked_task *blocked,
		  struct perfnet_buffer *kernel_stack, struct perfnet_request *req);

#endif
