/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the tasks and maps in /proc into perf's records. */
#ifndef PERFNET_MINI_RECORD_WALK_H
#define PERFNET_MINI_RECORD_WALK_H

#include "mini/record/timebase.h"

/* The cursor stays with the host, so all but @began only saves work. */
struct walk_cache {
	u64 began;			/* CLOCK_BOOTTIME */
	struct perfnet_buffer pids;	/* the processes, when the walk started */
	struct known_file *files;
};

void walk_cache_free(struct walk_cache *cache);

#endif
