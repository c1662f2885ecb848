/* SPDX-License-Identifier: GPL-2.0 */
/* Asks the target for its tasks. */
#ifndef PERFNET_MEASURE_WALK_H
#define PERFNET_MEASURE_WALK_H

#include "lib/records.h"
#include "target/target.h"

/* Gets each FORK, COMM and MMAP2, checked, with no trailer. It may make requests. */
typedef bool (*walk_fn)(void *data, const struct perf_event_header *record, GError **error);

/* @only is a thread of the one process to walk, or 0 for all. */
bool walk_tasks(struct target *target, u32 flags, u32 only, walk_fn each, void *data,
		GError **error);

/* Whether a task record's first @len bytes hold its fields and its name's end. */
bool task_record_is_whole(const struct perf_event_header *record, size_t len);

#endif
