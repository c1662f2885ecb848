/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a file's records through a window. */
#ifndef PERFNET_DATA_SCANNER_H
#define PERFNET_DATA_SCANNER_H

#include "data/format.h"

struct scanner {
	int fd;
	u64 offset, end;
	u64 window_start;
	size_t window_len;
	u8 *window;
	int error;

	/* What the last COMPRESSED record held. */
	u8 *block;
	size_t block_at, block_len;
};

struct scanner scanner_open(int fd, u64 offset, u64 end);
void scanner_close(struct scanner *scanner);

#define auto_scanner	__attribute((cleanup(scanner_close))) struct scanner

/* The record at ->offset if it is whole and could be one; else NULL. Valid until the next call. */
const struct perf_event_header *scanner_peek(struct scanner *scanner);

/*
 * The same, and moves on. It skips the tracepoint formats that follow a TRACING_DATA, and gives
 * the contents of a COMPRESSED record in its place. At a damaged one it stops.
 */
const struct perf_event_header *scanner_next(struct scanner *scanner);

/* Whether scanner_next() has more to give of the COMPRESSED record before ->offset. */
static inline bool scanner_is_in_block(const struct scanner *scanner)
{
	return scanner->block_at < scanner->block_len;
}

/* The record as a map with a build-id and a path, or NULL. */
const struct perfnet_mmap2_record *as_map_of_file(const struct perf_event_header *record);

#endif
