/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Under -p the target sends the task records of all processes. This keeps those
 * of the followed ones. A NULL filter passes everything, and ignores changes.
 */
#ifndef PERFNET_PIPELINE_PID_FILTER_H
#define PERFNET_PIPELINE_PID_FILTER_H

#include "pipeline/copy.h"

/* With @inherit, the children of a followed process are followed too. */
struct pid_filter *pid_filter_new(bool inherit);
void pid_filter_free(struct pid_filter *filter);

void pid_filter_add(struct pid_filter *filter, u32 pid);
void pid_filter_remove(struct pid_filter *filter, u32 pid);

/* Whether @copy is of a followed process. The FORK of an inheriting child adds that child. */
bool pid_filter_passes(struct pid_filter *filter, const struct record_copy *copy);

/* Takes over a record that did not pass: a child's can come, on another ring, before its FORK. */
void pid_filter_hold(struct pid_filter *filter, struct record_copy *copy);

/* Hands over the held records that pass by now, and drops the others up to time @limit. */
void pid_filter_review(struct pid_filter *filter, u64 limit,
		       void (*accept)(void *data, struct record_copy *copy), void *data);

#endif
