/* SPDX-License-Identifier: GPL-2.0 */
/* The target's threads, with their names, users and namespaces. All this needs a recording. */
#ifndef PERFNET_MEASURE_THREADS_H
#define PERFNET_MEASURE_THREADS_H

#include "target/target.h"

struct thread_name {
	u32 pid, tid;
	char comm[PERFNET_NAME_SIZE];
};

/* Adds a struct thread_name for each thread of the process that has @only, or for 0 of all. */
bool threads_list(struct target *target, u32 only, GArray *threads, GError **error);

/* The same for each of @ids, which are u32. */
bool threads_list_each(struct target *target, const GArray *ids, GArray *threads, GError **error);

/* Returns a struct perfnet_task, as on the wire, for each of @threads. */
GArray *threads_describe(struct target *target, const GArray *threads, u32 flags, GError **error);

/* @user is a number, or a name that the target knows. */
bool user_find(struct target *target, const char *user, u32 *uid, GError **error);

#endif
