/* SPDX-License-Identifier: GPL-2.0 */
/* The core's files: opening, checking and reading what belongs to other processes. */
#ifndef PERFNET_MINI_FETCH_FILE_H
#define PERFNET_MINI_FETCH_FILE_H

#include "mini/base/proc.h"

/* The core's handle for an open file, a folder or a perf event. */
struct file {
	int fd;
	u64 device, inode;
	u64 mapped_inode;	/* as /proc/PID/maps gave it, or 0 */
	u64 id, sample_type, read_format;	/* the kernel's, of an event */
};

/* Takes over @fd, which may be an error. */
struct file *file_from_fd(int fd);

/* Opens the file behind one of the maps of @tid. */
struct file *file_open_map(u32 tid, const struct map *map);

#endif
