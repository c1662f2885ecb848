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

/* A fuzzer may remove all that is in it, so it must be a folder of its own. It is also HOME. */
static inline void enter_scratch_folder(void)
{
	static bool entered;
	char name[] = "perfnet-fuzz.XXXXXX";
	g_autofree char *path = NULL;

	if (entered)
		return;
	entered = true;
	require(g_mkdtemp(name) && !chdir(name));
	path = g_get_current_dir();
	g_setenv("HOME", path, true);
	g_setenv("PERF_CONFIG", "/dev/null", true);
	g_unsetenv("DEBUGINFOD_URLS");
}

#endif
