/* SPDX-License-Identifier: GPL-2.0 */
/* What the fuzzers share. */
#ifndef PERFNET_FUZZ_H
#define PERFNET_FUZZ_H

#include "util/io.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

/* A property that must hold for every input. */
#define require(condition)	g_assert(condition)

static inline u8 next_byte(struct perfnet_reader *in)
{
	u8 byte;

	perfnet_get(in, &byte, 1);
	return byte;
}

/* Moves up to @len bytes, and returns how many. */
static inline size_t next_bytes(struct perfnet_reader *in, void *to, size_t len)
{
	len = MIN(len, in->left);
	perfnet_get(in, to, len);
	return len;
}

#endif
