/* SPDX-License-Identifier: GPL-2.0 */
/* Cgroups, by their names under /sys/fs/cgroup. */
#ifndef PERFNET_CORE_CGROUP_H
#define PERFNET_CORE_CGROUP_H

#include "core/os.h"

/* Sets *@cgroup only on success. */
int perfnet_cgroup_open(const char *name, struct file **cgroup, struct perfnet_request *req);

int perfnet_serve_cgroup(struct perfnet_request *req);

#endif
