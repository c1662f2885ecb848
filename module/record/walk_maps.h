/* SPDX-License-Identifier: GPL-2.0 */
/* The walk's MMAP2 records. */
#ifndef PERFNET_RECORD_WALK_MAPS_H
#define PERFNET_RECORD_WALK_MAPS_H

#include <linux/mm_types.h>

#include "core/os.h"
#include "lib/records.h"

/* The files that a walk has met. It is made on first use. */
struct perfnet_walk_files;

/* Appends records from @walk's address on, and moves that. Returns 1 after the last map. */
int perfnet_walk_maps(struct perfnet_walk_files **cache, struct mm_struct *mm, pid_t pid,
		      struct perfnet_walk *walk, struct perfnet_buffer *out);
void perfnet_walk_files_free(struct perfnet_walk_files **cache);

/* How an MMAP2 names @file. @buffer has PATH_MAX bytes. */
const char *perfnet_walk_file_name(struct file *file, char *buffer);

/* Puts @id into @record or, if that is empty, the numbers of @file's inode. */
void perfnet_walk_identify(struct perfnet_mmap2_record *record, const struct file *file,
			   const struct perfnet_build_id *id, bool tagged);

#endif
