/* SPDX-License-Identifier: GPL-2.0 */
/* Tells when the tasks of -p or -t have ended. Their events are per thread, as perf's are. */
#ifndef PERFNET_MINI_RECORD_FOLLOW_H
#define PERFNET_MINI_RECORD_FOLLOW_H

#include "mini/base/base.h"

struct follow {
	bool threads;
	u64 next_check;
	struct perfnet_buffer tasks;	/* those not yet seen to be gone */
};

bool follow_gone(struct follow *follow);

#endif
