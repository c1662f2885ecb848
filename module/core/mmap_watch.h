/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A ring wakes the sender only when it is half full. By then a short-lived
 * program is gone, and its files can no longer be held. So each CPU gets a ring
 * of one page, which nobody reads. It wakes the sender at each executable mmap,
 * fork and exit.
 */
#ifndef PERFNET_CORE_MMAP_WATCH_H
#define PERFNET_CORE_MMAP_WATCH_H

#include "core/os.h"

struct perfnet_mmap_watch {
	bool wanted;
	bool paused;
	unsigned int changes;		/* moves soon after any such event; readable anywhere */
	struct perfnet_cpu_watch *cpus;
	u32 nr_cpus;
};

/* Watches each online CPU that is not yet watched. Where that fails, the timer stands in. */
void perfnet_mmap_watch_open(struct perfnet_mmap_watch *watch, const struct perfnet_recording *rec);
void perfnet_mmap_watch_close(struct perfnet_mmap_watch *watch);

/* A paused watch costs a task next to nothing. */
void perfnet_mmap_watch_pause(struct perfnet_mmap_watch *watch, bool paused);

#endif
