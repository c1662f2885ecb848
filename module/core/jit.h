/* SPDX-License-Identifier: GPL-2.0 */
/* The files in which a runtime describes its code: a perf map, or a jitdump. */
#ifndef PERFNET_CORE_JIT_H
#define PERFNET_CORE_JIT_H

#include "core/find.h"

/* Keeps the /tmp of @pid, and all else that it takes to find its map after it has ended. */
int perfnet_find_tmp(u32 pid, struct perfnet_held_file *found);

int perfnet_find_jit_map(u32 pid, struct perfnet_held_file *found, struct perfnet_request *req);
int perfnet_find_jit_map_in(struct perfnet_held_file *tmp, struct perfnet_held_file *found,
			    struct perfnet_request *req);
int perfnet_find_jitdump(const struct perfnet_hold *hold, const char *path,
			 struct perfnet_held_file *found, struct perfnet_request *req);
bool perfnet_held_file_is_jitdump(const struct perfnet_held_file *held);

#endif
