/* SPDX-License-Identifier: GPL-2.0 */
/* The walk's MMAP2 records. */
#ifndef PERFNET_RECORD_WALK_MAPS_H
#define PERFNET_RECORD_WALK_MAPS_H

#include <linux/mm_types.h>

#include "core/os.h"

/* The files that a walk has met. It is made on first use. */
struct perfnet_walk_files;

/* Appends records from @walk's address on, and moves that. Returns 1 after the last map. */
int perfnet_walk_maps(struct perfnet_walk_files **cache, struct mm_struct *mm, pid_t pid,
		      struct perfnet_walk *walk, struct perfnet_buffer *out);
void perfnet_walk_files_free(struct perfnet_walk_files **cache);

#endif
