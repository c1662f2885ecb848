/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the file that a host names, if it is one that a host may have. */
#ifndef PERFNET_MINI_FETCH_FIND_H
#define PERFNET_MINI_FETCH_FIND_H

#include "mini/proc.h"
#include "lib/debugfile.h"

struct process {
	long long owner;	/* -1 if it has gone */
	u32 pid;
	u32 inner_pid;		/* in its own namespace */
	u64 started;		/* CLOCK_BOOTTIME */
	u64 clock_offset;
};

/* A file; or a copy of the vDSO; or a process's /tmp, which has no @fd. */
struct found {
	int fd;
	struct perfnet_build_id id;
	int folder;		/* that /tmp, or the root that a program was found in */
	struct process process;	/* of a /tmp or a jitdump */
	bool is_jitdump;	/* so it must start as one whenever it is read */
	struct perfnet_checksum checksum;	/* of what may be a program's debug file */
};

#define FOUND_INIT	{ .fd = -1, .folder = -1 }

/*
 * @base is what is held under the handle in @hold, for the kinds that have one.
 * On failure too, @found is the caller's to release.
 */
int find_file(const struct perfnet_hold *hold, const char *path, struct found *base,
	      struct found *found, struct perfnet_request *req);
void found_release(struct found *found);

/* These return a descriptor. For pid 0, the root is ours. */
int find_root(u32 pid);
int find_open_in(int root, const char *path, int flags);
int find_open_regular(u32 pid, const char *path, int flags);

/* What @pid executes at @address, if that has @inode or @inode is NULL. */
int find_open_executed(u32 pid, u64 address, const u64 *inode);

/* A perfnet_read_fn, for a pointer to a descriptor. */
long find_read(void *fd, void *to, size_t len, u64 offset);

/* Returns a descriptor for the file behind one of @tid's maps. */
int find_open_mapped(u32 tid, const struct map *map);

/* As perfnet_elf_build_id(). */
int find_build_id(int fd, struct perfnet_build_id *id);

int find_identify(struct perfnet_request *req);

#endif
