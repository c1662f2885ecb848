/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Records chosen processes with CPU-wide events that test the current task.
 * That needs no event per thread, and has no race with new threads.
 */
#ifndef PERFNET_RECORD_FOLLOW_H
#define PERFNET_RECORD_FOLLOW_H

#include "perf/overflow.h"

struct perfnet_follow_set;

void perfnet_follow_free(struct perfnet_follow_set *set);

/* One of the processes that the host named, or NULL after the last. */
struct pid *perfnet_follow_process(struct perfnet_follow_set *set, u32 index);

/* True when all the tasks that the host named have ended. */
bool perfnet_follow_gone(struct perfnet_follow_set *set);

const struct perfnet_task_filter *perfnet_follow_filter(const struct perfnet_follow_set *set);

#endif
