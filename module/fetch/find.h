/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the file that a host names, if it is one that a host may have. */
#ifndef PERFNET_FETCH_FIND_H
#define PERFNET_FETCH_FIND_H

#include <linux/fs.h>

#include "pure/payload.h"

/* A file, or for the vDSO a copy of its bytes. */
struct perfnet_found {
	struct file *file;
	struct perfnet_buffer image;
	struct perfnet_build_id id;
};

/* On failure too, @found is the caller's to release. */
int perfnet_find(const struct perfnet_hold *hold, const char *path, struct perfnet_found *found,
		 struct perfnet_request *req);
void perfnet_found_release(struct perfnet_found *found);

/* A regular file in @pid's root, or for pid 0 in init's. Nothing else is opened. */
struct file *perfnet_open_regular(u32 pid, const char *path, int flags);

/* As perfnet_elf_build_id(). */
int perfnet_file_build_id(struct file *file, struct perfnet_build_id *id);

#endif
