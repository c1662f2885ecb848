/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The processes of --comm or -u, for events whose samples the target cannot select. No record tells
 * of a change of user, so under -u they are the user's processes at the start, and their children.
 */
#ifndef PERFNET_PIPELINE_SELECTION_H
#define PERFNET_PIPELINE_SELECTION_H

#include "target/target.h"

/* @dropped_from is a count of samples, which selection_drops() corrects. */
struct selection *selection_new(const struct options *options, u64 *dropped_from);
void selection_free(struct selection *selection);

/* Asks the target for the user's processes. */
bool selection_start(struct selection *selection, struct target *target, GError **error);

/* These take a NULL @selection too, which has all processes. Records come in time order. */
void selection_apply(struct selection *selection, const struct perf_event_header *record);
void selection_remove(struct selection *selection, u32 pid);
bool selection_has(const struct selection *selection, u32 pid);
bool selection_drops(struct selection *selection, const struct event *event,
		     const struct perf_event_header *record);

#endif
