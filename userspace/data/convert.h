/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Makes a seekable perf.data of one in pipe format, in place: a trailer is
 * appended, and then one small write replaces the header. The trailer starts
 * with a file offset, which reads as a record of size 0; so if the header is
 * never written, the next conversion stops there and begins again.
 */
#ifndef PERFNET_DATA_CONVERT_H
#define PERFNET_DATA_CONVERT_H

#include "util/io.h"

struct section {
	u64 offset, size;
};

/* What a file's header says of its records. */
struct contents {
	u64 first_sample, last_sample;	/* times; both 0 if there is none */
	bool has_markers;		/* there is a record of the marker event */
	u32 compression_ratio;		/* 0 if unknown */
};

static inline void contents_add_sample(struct contents *contents, u64 time)
{
	if (time < contents->first_sample || !contents->last_sample)
		contents->first_sample = time;
	contents->last_sample = MAX(contents->last_sample, time);
}

/* @end is where the records end. @build_ids adds to those of the preamble. */
bool convert_to_seekable(int fd, u64 end, const GByteArray *build_ids,
			 const struct contents *contents, GError **error);

/* Where the records of a file in either form lie. False if it is no perf.data. */
bool find_records(int fd, struct section *data);

struct repair {
	bool needed;
	u64 records;
	u64 dropped;		/* bytes after the last whole record */
};

/* Finds the end and the build-ids by reading the file. */
bool convert_repair(int fd, struct repair *repair, GError **error);

#endif
