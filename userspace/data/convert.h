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

/* @end is where the records end. @build_ids adds to those of the preamble. */
bool convert_to_seekable(int fd, u64 end, const GByteArray *build_ids, GError **error);

struct repair {
	bool needed;
	u64 records;
	u64 dropped;		/* bytes after the last whole record */
};

/* Finds the end and the build-ids by reading the file. */
bool convert_repair(int fd, struct repair *repair, GError **error);

#endif
