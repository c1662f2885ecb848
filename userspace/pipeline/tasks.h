/* SPDX-License-Identifier: GPL-2.0 */
/* The target's live tasks and their executable maps, as of the last record applied. */
#ifndef PERFNET_PIPELINE_TASKS_H
#define PERFNET_PIPELINE_TASKS_H

#include "symbols/files.h"

/* An address that stands for all of a process's files: a stack dump can unwind into any. */
#define EVERY_ADDRESS	0

struct map {
	u64 start, end;
	struct file *file;
	bool is_data;
	u64 bias;		/* an address less its offset in the file */
	u64 since;		/* when this code came here; 0 if unknown or of no concern */
};

static inline struct file *map_file(const struct map *map)
{
	return map->file->same_as ?: map->file;
}

struct tasks {
	struct files *files;
	GHashTable *threads;
	GHashTable *processes;

	/* Set while samples may still come for maps that end. Their files count as touched. */
	bool touch_when_dropped;
};

void tasks_init(struct tasks *tasks, struct files *files);
void tasks_clear(struct tasks *tasks);

/* Records come in time order. @file and @since are an MMAP2's; the file may be NULL. */
void tasks_apply(struct tasks *tasks, const struct perf_event_header *record, struct file *file,
		 u64 since);

/* The first map in @address's page, or NULL. It is valid until the next record is applied. */
const struct map *tasks_map_at(const struct tasks *tasks, u32 pid, u64 address);

/* The same for the map that has @address itself. */
const struct map *tasks_map_with(const struct tasks *tasks, u32 pid, u64 address);
void tasks_touch_all(struct tasks *tasks, u32 pid);

/* The last address of the process's highest map, or 0. */
u64 tasks_top(const struct tasks *tasks, u32 pid);

bool tasks_has_process(const struct tasks *tasks, u32 pid);

/* The time of the process's FORK, or 0. */
u64 tasks_born(const struct tasks *tasks, u32 pid);

/* NULL if unknown. */
const char *tasks_comm(const struct tasks *tasks, u32 tid);

static inline const char *tasks_comm_to_show(const struct tasks *tasks, u32 tid)
{
	return tasks_comm(tasks, tid) ?: tid ? "?" : "swapper";
}

struct thread_start {
	u64 time;		/* of the first record that told of it, or 0 */
	bool is_birth;		/* or else the walk found it */
};

/* NULL unless the thread lives. */
const struct thread_start *tasks_thread_start(const struct tasks *tasks, u32 tid);

#endif
