/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf's COMPRESSED records. Each of ours is a whole zstd frame of whole records, so a file can be
 * cut after any. perf's own record types stay outside them.
 */
#ifndef PERFNET_DATA_PACKER_H
#define PERFNET_DATA_PACKER_H

#include "data/format.h"

#define LARGEST_BLOCK	(512 << 10)	/* before compression */

struct packer *packer_new(int level);
void packer_free(struct packer *packer);

/* Appends the feature that announces such records, as a record of a pipe. */
void packer_describe(GByteArray *out, int level);

/*
 * Takes the first *@taken bytes of @records. Returns a record that has them, which is valid until
 * the next call, or NULL if they are to be written as they are.
 */
const struct perf_event_header *packer_pack(struct packer *packer, const u8 *records, size_t len,
					    size_t *taken);

/* How many times smaller the records have become. */
u32 packer_ratio(const struct packer *packer);

/* @block has room for LARGEST_BLOCK. Returns its length, or 0 unless it is whole records. */
size_t unpack_record(const struct perf_event_header *record, u8 *block);

#endif
