/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Describes the tasks that exist, in perf's records. Each request gives one
 * piece and a cursor, so nothing is locked between pieces or while they are sent.
 */
#ifndef PERFNET_RECORD_WALK_H
#define PERFNET_RECORD_WALK_H

#include "record/recording.h"

#define PERFNET_WALK_PIECE	(240 << 10)

int perfnet_walk(struct perfnet_recording *rec, struct perfnet_request *req);

/*
 * maps.c. Appends MMAP2 records from *@address on, and moves it. Returns 1 at
 * the end of the address space, and 0 when there is more.
 */
int perfnet_walk_maps(struct perfnet_recording *rec, struct mm_struct *mm, pid_t pid, u32 flags,
		      u64 *address, struct perfnet_buffer *out);

/* Lets go of the files that the walk has met. */
void perfnet_walk_forget(struct perfnet_recording *rec);

#endif
