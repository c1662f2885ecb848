/* SPDX-License-Identifier: GPL-2.0 */
/* The target's cgroups. Listing them needs a recording. */
#ifndef PERFNET_MEASURE_CGROUPS_H
#define PERFNET_MEASURE_CGROUPS_H

#include "target/target.h"

struct cgroup {
	u64 id;
	char path[];		/* starts with a slash */
};

/* Parents come before their children. It is empty if the target has mounted no hierarchy. */
GPtrArray *cgroups_list(struct target *target, GError **error);

/* This is event_source's cgroups(). As in perf, only the root's name has a leading slash. */
char **cgroups_names(struct event_source *source, GError **error);

#endif
