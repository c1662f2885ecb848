/* SPDX-License-Identifier: GPL-2.0 */
/* Which of a recording's events an export has. */
#ifndef PERFNET_EXPORT_CHOICE_H
#define PERFNET_EXPORT_CHOICE_H

#include "data/saved.h"

bool file_event_is_off_cpu(const struct file_event *event);

/* The CPU time that a sample with @period stands for, in ns. 0 if that is not known. */
u64 file_event_cpu_time(const struct file_event *event, u64 period);

/*
 * Sets a flag in @chosen for each event that is to be exported, and returns the first, or NULL.
 * @wanted may be NULL. With @may_mix, that also chooses off-CPU time beside CPU time.
 */
const struct file_event *choose_events(const struct saved *saved, const char *wanted, bool may_mix,
				       bool *chosen, GError **error);

/* Lists the events with samples that are not chosen, or that are. "" if there are none. */
char *list_events(const struct saved *saved, const bool *chosen, bool which);

#endif
