/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the build-id of an ELF file that any user may have written. */
#ifndef PERFNET_LIB_BUILDID_H
#define PERFNET_LIB_BUILDID_H

#include "lib/env.h"

/* Laid out as in an MMAP2 record. Unused bytes are zero. */
struct perfnet_build_id {
	u8 size;
	u8 reserved[3];
	u8 bytes[PERFNET_BUILD_ID_SIZE];
};

/* Returns the number of bytes read, or a negative errno. */
typedef long (*perfnet_read_fn)(void *file, void *to, size_t len, u64 offset);

/* 0, with a size of 0 if there is no id; -ENOEXEC if not a program or library. */
int perfnet_elf_build_id(perfnet_read_fn read, void *file, struct perfnet_build_id *id);

bool perfnet_notes_build_id(const void *notes, size_t len, size_t align,
			    struct perfnet_build_id *id);

#endif
