/* SPDX-License-Identifier: GPL-2.0 */
/* The target's live tasks and their executable maps, as of the last record applied. */
#ifndef PERFNET_RECORD_TASKS_H
#define PERFNET_RECORD_TASKS_H

#include "symbols/files.h"

/* An address that stands for all of a process's files: a stack dump can unwind into any. */
#define EVERY_ADDRESS	0

struct tasks {
	struct files *files;
	GHashTable *threads;
	GHashTable *processes;

	/* Samples may yet come for maps that are going, so count those as touched. */
	bool touch_when_dropped;
};

void tasks_init(struct tasks *tasks, struct files *files);
void tasks_clear(struct tasks *tasks);

/* Records come in time order. @file is an MMAP2's, or NULL. */
void tasks_apply(struct tasks *tasks, const struct perf_event_header *record, struct file *file);
void tasks_touch(struct tasks *tasks, u32 pid, u64 page, u32 samples);

bool tasks_has_process(const struct tasks *tasks, u32 pid);

/* NULL if unknown. */
const char *tasks_comm(const struct tasks *tasks, u32 tid);

#endif
