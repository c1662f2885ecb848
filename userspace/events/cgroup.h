/* SPDX-License-Identifier: GPL-2.0 */
/* The ways in which people write a cgroup. */
#ifndef PERFNET_EVENTS_CGROUP_H
#define PERFNET_EVENTS_CGROUP_H

/* Returns the name that every target finds under /sys/fs/cgroup. The root is "/". */
char *cgroup_plain_name(const char *typed);

#endif
