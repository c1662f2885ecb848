/* SPDX-License-Identifier: GPL-2.0 */
/* What a host may ask for, beyond the kind of request. */
#ifndef PERFNET_CORE_POLICY_H
#define PERFNET_CORE_POLICY_H

#include "compat/perf_abi.h"
#include "core/request.h"

bool perfnet_may_read(const char *path);
bool perfnet_may_list(const char *path);

/* A relative path with no empty, "." or ".." part. */
bool perfnet_path_is_plain(const char *path);

/* Reads an attr of @size bytes from the request, and refuses what is not safe. */
int perfnet_get_attr(struct perfnet_request *req, u32 size, struct perf_event_attr *attr);

/* A probe's name and place must stay within one line of kprobe_events. */
bool perfnet_probe_is_plain(const char *name, const char *place);

#endif
