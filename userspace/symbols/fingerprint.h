/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Anyone can link two programs with one build-id. A fingerprint tells them
 * apart by what decides their names, and takes only a few pieces of each.
 */
#ifndef PERFNET_SYMBOLS_FINGERPRINT_H
#define PERFNET_SYMBOLS_FINGERPRINT_H

#include "link/link.h"
#include "symbols/build_id.h"

/* Each digest is 0 where the file lacks that part, as stripped files and debug files do. */
struct fingerprint {
	u64 layout;		/* where its code lies */
	u64 code;		/* one page of its code */
	u64 exports, names;	/* the functions in .dynsym and .symtab, if small enough */
	u64 some_names;		/* in place of ->names, if the statics were stripped */
	u32 link;		/* the checksum in its debug link */
	u16 has_symbols;	/* its .symtab has static functions, or was not read */
	u16 is_known;
};

struct fingerprint fingerprint_of(const char *path);

/* Whether the two can be forms of one program. An unknown fingerprint agrees with any. */
bool fingerprints_agree(const struct fingerprint *a, const struct fingerprint *b);

/* Makes the request for a piece of a held file. It has PERFNET_MAX_READ bytes at the most. */
static inline struct call *read_call(u64 handle, u64 offset, u64 len)
{
	const struct perfnet_read read = {
		.handle = htole64(handle),
		.offset = htole64(offset),
		.len = htole32(MIN(len, PERFNET_MAX_READ)),
	};

	return call_new(PERFNET_READ, &read, sizeof(read));
}

struct fingerprint_job {
	u64 handle, size;
	struct fingerprint *result;
};

/* Takes the fingerprints of files that the target holds. Returns false only if the link fails. */
bool fingerprints_fetch(struct link *link, const GArray *jobs, GError **error);

#endif
