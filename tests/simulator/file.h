/* SPDX-License-Identifier: GPL-2.0 */
/* The simulator's handle for an event or a file. */
#ifndef PERFNET_SIMULATOR_FILE_H
#define PERFNET_SIMULATOR_FILE_H

#include "simulator.h"

/* The type of the kprobe PMU. */
#define SIM_PROBE_PMU	7

struct file {
	struct file *next;
	struct perf_event_attr attr;
	int cpu;
	pid_t tid;
	u64 id, count, lost;
	bool enabled, paused, dead, hooked, wakes_for_mmap;
	struct perfnet_ring *ring, *compact_ring;

	/* A file with an odd number is a jitdump of process 1, and any other is a program. */
	u64 inode;
	bool is_folder;
};

#endif
