/* SPDX-License-Identifier: GPL-2.0 */
/* Decides whether a file that a host names is a program's debug file, or a process's jitdump. */
#ifndef PERFNET_LIB_DEBUGFILE_H
#define PERFNET_LIB_DEBUGFILE_H

#include "lib/buildid.h"

/* The checksum of a large file takes many requests. All zeros is one that has not begun. */
struct perfnet_checksum {
	u64 file[3];		/* whatever tells its file from another, or from a changed one */
	u64 done;
	u32 crc;
};

/* Starts anew unless @checksum is under way for this same file. */
void perfnet_checksum_select(struct perfnet_checksum *checksum, u64 device, u64 inode, u64 changed);

/*
 * 0 if @candidate, at @path, is an ELF file with @program's build-id note or,
 * where either has none, with the name and the checksum in @program's debug
 * link. -EINPROGRESS asks for another call.
 */
int perfnet_check_debug_file(perfnet_read_fn read, void *program, void *candidate, const char *path,
			     struct perfnet_checksum *checksum);

/* Whether @file starts as the jitdump of the process that knows itself as @pid. */
bool perfnet_is_jitdump(perfnet_read_fn read, void *file, u32 pid);

#endif
