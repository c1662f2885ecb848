/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the tasks and maps in /proc into perf's records. */
#ifndef PERFNET_MINI_RECORD_WALK_H
#define PERFNET_MINI_RECORD_WALK_H

#include "mini/record/timebase.h"

/* All but @began only saves work: the cursor is the host's. */
struct walk {
	u64 began;			/* CLOCK_BOOTTIME */
	struct perfnet_buffer pids;	/* the processes, when the walk started */
	struct known_file *files;
};

void walk_init(struct walk *walk);
int walk_piece(struct walk *walk, struct timebase *timebase, struct perfnet_request *req);
void walk_free(struct walk *walk);

#endif
