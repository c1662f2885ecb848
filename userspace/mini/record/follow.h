/* SPDX-License-Identifier: GPL-2.0 */
/* Tells when the tasks of -p or -t have ended. Their events are per thread, as perf's are. */
#ifndef PERFNET_MINI_RECORD_FOLLOW_H
#define PERFNET_MINI_RECORD_FOLLOW_H

#include "mini/base.h"

struct follow {
	bool started;
	bool threads;
	u64 next_look;
	struct perfnet_buffer tasks;	/* those not yet seen to be gone */
};

int follow_start(struct follow *follow, struct perfnet_request *req);
bool follow_gone(struct follow *follow);
void follow_free(struct follow *follow);

#endif
