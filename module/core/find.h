/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the file that a host names, if it is one that a host may have. */
#ifndef PERFNET_CORE_FIND_H
#define PERFNET_CORE_FIND_H

#include "core/os.h"
#include "lib/debugfile.h"

/* What core/pinned.c knows of a held file. */
struct perfnet_pin {
	struct {
		u32 pid;
		u64 address;
	} mapper;				/* the last that is known, or zeros */
	struct perfnet_fs fs;
	u64 bytes;				/* that it costs or soon may; for most files 0 */
	bool is_program;
	bool unreviewed;			/* within a review */
	bool only_ours;				/* it is deleted, and mapped by no process */
	bool urgent, told;			/* the host should fetch it now, and knows that */
	bool kept, let_go;			/* after the second, only its handle is left */
};

/* A file; or a copy of the vDSO in @image; or a process's /tmp, which has no @file. */
struct perfnet_held_file {
	struct file *file;
	struct perfnet_buffer image;
	struct perfnet_build_id id;
	struct file *folder;			/* that /tmp, or the root of a program */
	struct perfnet_process process;		/* of a /tmp or a jitdump */
	bool is_jitdump;			/* so it must start as one whenever it is read */
	struct perfnet_checksum checksum;	/* of what may be the program's debug file */
	struct perfnet_pin pin;
	u64 cost;				/* as charged */
};

/*
 * @base is what is held under the handle in @hold, for the kinds that name one.
 * The caller releases @found, on failure too.
 */
int perfnet_find(const struct perfnet_hold *hold, const char *path, struct perfnet_held_file *base,
		 struct perfnet_held_file *found, struct perfnet_request *req);

/* May be repeated. */
void perfnet_held_file_release(struct perfnet_held_file *held);

/* Opens a regular file in the root of @pid, or for 0 in ours. */
struct file *perfnet_open_regular(u32 pid, const char *path, bool follow_last_link);

/* As perfnet_elf_build_id(). It reads only a file that is safe to read. */
int perfnet_file_build_id(struct file *file, struct perfnet_build_id *id);

/* Stores @file in *@to, or returns its error. */
static inline int perfnet_keep_file(struct file **to, struct file *file)
{
	if (IS_ERR(file))
		return PTR_ERR(file);
	*to = file;
	return 0;
}

/* @magic is that of a struct perfnet_fs. */
bool perfnet_fs_is_remote(u32 magic);

#endif
