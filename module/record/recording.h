/* SPDX-License-Identifier: GPL-2.0 */
/* The module's part of a recording. */
#ifndef PERFNET_RECORD_RECORDING_H
#define PERFNET_RECORD_RECORDING_H

#include <linux/list.h>

#include "core/recording.h"

struct perfnet_os_recording {
	struct list_head node;
	struct perfnet_waker *waker;
	struct perfnet_follow_set *follow;
	struct perfnet_command *command;
	struct perfnet_copies *copies;
	struct perfnet_walk_files *walk_files;
	struct perfnet_unwinder *unwinder;
};

int perfnet_recordings_init(void);
void perfnet_recordings_exit(void);

/* Wakes the session of every recording. */
void perfnet_recordings_wake(enum perfnet_wakeup wakeup);

/* See struct perfnet_os. */
int perfnet_hook_event(const struct perfnet_event *event, struct perfnet_event_cpu *row,
		       struct file *file, struct perfnet_ring *ring, struct perfnet_request *req);
void perfnet_unhook_event(u32 flags, int cpu, struct file *file);

#endif
