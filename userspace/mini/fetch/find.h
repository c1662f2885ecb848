/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the file that a host names, if it is one that a host may have. */
#ifndef PERFNET_MINI_FETCH_FIND_H
#define PERFNET_MINI_FETCH_FIND_H

#include "mini/proc.h"

/* Returns a descriptor: of the file, or of a copy of the vDSO. */
int find_file(const struct perfnet_hold *hold, const char *path, struct perfnet_build_id *id,
	      struct perfnet_request *req);

/* Returns a descriptor for the file behind one of @tid's maps. */
int find_open_mapped(u32 tid, const struct map *map);

/* As perfnet_elf_build_id(). */
int find_build_id(int fd, struct perfnet_build_id *id);

int find_identify(struct perfnet_request *req);

#endif
