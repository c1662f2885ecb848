/* SPDX-License-Identifier: GPL-2.0 */
/* The target's live tasks and their executable maps, as of the last record applied. */
#ifndef PERFNET_RECORD_TASKS_H
#define PERFNET_RECORD_TASKS_H

#include "symbols/files.h"

/* An address that stands for all of a process's files: a stack dump can unwind into any. */
#define EVERY_ADDRESS	0

struct map {
	u64 start, end;
	struct file *file;
	bool is_data;
	u64 bias;		/* an address less its offset in the file */
};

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

/* NULL if there is none. Valid until the next record is applied. */
const struct map *tasks_map_at(const struct tasks *tasks, u32 pid, u64 page);
void tasks_touch_all(struct tasks *tasks, u32 pid);

bool tasks_has_process(const struct tasks *tasks, u32 pid);

/* The time of its FORK, or 0. */
u64 tasks_born(const struct tasks *tasks, u32 pid);

/* NULL if unknown. */
const char *tasks_comm(const struct tasks *tasks, u32 tid);

#endif
