/* SPDX-License-Identifier: GPL-2.0 */
/* The files in which a runtime describes its code. */
#ifndef PERFNET_MINI_FETCH_JIT_H
#define PERFNET_MINI_FETCH_JIT_H

#include "mini/fetch/find.h"

/* Notes @pid's /tmp, and what else it takes to find its map after it has ended. */
int jit_find_tmp(u32 pid, struct found *found);

int jit_find_map(u32 pid, struct found *found, struct perfnet_request *req);
int jit_find_map_in(struct found *tmp, struct found *found, struct perfnet_request *req);
int jit_find_dump(const struct perfnet_hold *hold, const char *path, struct found *found,
		  struct perfnet_request *req);

#endif
