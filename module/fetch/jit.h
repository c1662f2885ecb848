/* SPDX-License-Identifier: GPL-2.0 */
/* The files in which a runtime describes its code. */
#ifndef PERFNET_FETCH_JIT_H
#define PERFNET_FETCH_JIT_H

#include "fetch/find.h"

/* Notes @pid's /tmp, and what else it takes to find its map after it has ended. */
int perfnet_find_tmp(u32 pid, struct perfnet_found *found);

int perfnet_find_jit_map(u32 pid, struct perfnet_found *found, struct perfnet_request *req);
int perfnet_find_jit_map_in(struct perfnet_found *tmp, struct perfnet_found *found,
			    struct perfnet_request *req);
int perfnet_find_jitdump(const struct perfnet_hold *hold, const char *path,
			 struct perfnet_found *found, struct perfnet_request *req);
bool perfnet_found_is_jitdump(const struct perfnet_found *found);

#endif
