/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thread that is blocked when the events start has left the CPU with no sample. So the target
 * is asked for its stack, and the answer goes through the pipeline as a sample of an event that
 * only the host has. The period is the letter of the thread's state.
 */
#ifndef PERFNET_PIPELINE_BLOCKED_H
#define PERFNET_PIPELINE_BLOCKED_H

#include "pipeline/live.h"

/* For a target that cannot tell. */
#define STATE_UNKNOWN	'?'

/* Sets up @event, whose stacks get a user half if those of @like are unwound. */
void blocked_event_init(struct event *event, const struct event *like);

/* Queues a sample for each thread in the recording's scope that is not running. */
bool blocked_queue_all(struct live_source *live, const struct event *event, u64 began,
		       GError **error);

#endif
