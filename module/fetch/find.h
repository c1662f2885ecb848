/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the file that a host names, if it is one that a host may have. */
#ifndef PERFNET_FETCH_FIND_H
#define PERFNET_FETCH_FIND_H

#include <linux/fs.h>

#include "lib/debugfile.h"
#include "lib/payload.h"

struct perfnet_process {
	kuid_t owner;
	u32 pid;
	pid_t inner_pid;	/* in its own namespace */
	u64 started;		/* CLOCK_BOOTTIME */
	s64 clock_offset;
};

/* A file; or for the vDSO a copy of its bytes; or a process's /tmp. */
struct perfnet_found {
	struct file *file;
	struct perfnet_buffer image;
	struct perfnet_build_id id;
	struct file *folder;		/* that /tmp, or the root that a program was found in */
	struct perfnet_process process;	/* of a /tmp or a jitdump */
	bool is_jitdump;		/* so it must start as one whenever it is read */
	struct perfnet_checksum checksum;	/* of what may be a program's debug file */
};

/*
 * @base is what is held under the handle in @hold, for the kinds that have one.
 * On failure too, @found is the caller's to release.
 */
int perfnet_find(const struct perfnet_hold *hold, const char *path, struct perfnet_found *base,
		 struct perfnet_found *found, struct perfnet_request *req);
void perfnet_found_release(struct perfnet_found *found);

/* Sets ->folder to one in @pid's root. For pid 0 that is init's. */
int perfnet_keep_folder(u32 pid, const char *path, struct perfnet_found *found);

/* A regular file below @root, or in @pid's root. Nothing else is opened. */
struct file *perfnet_open_in(const struct path *root, const char *path, int flags);
struct file *perfnet_open_regular(u32 pid, const char *path, int flags);

/* The file that @pid executes at @address. */
struct file *perfnet_open_mapped(u32 pid, u64 address);
bool perfnet_has_inode(struct file *file, u64 number);
bool perfnet_is_empty_file(struct file *file);

/* Only a file that passes the check may be read. */
int perfnet_check_readable(struct file *file);
long perfnet_read_file(void *file, void *to, size_t len, u64 offset);

/* As perfnet_elf_build_id(). */
int perfnet_file_build_id(struct file *file, struct perfnet_build_id *id);

#endif
