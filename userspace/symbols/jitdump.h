/* SPDX-License-Identifier: GPL-2.0 */
/* A runtime's jitdump, as tools/perf/Documentation/jitdump-specification.txt has it. */
#ifndef PERFNET_SYMBOLS_JITDUMP_H
#define PERFNET_SYMBOLS_JITDUMP_H

#include "symbols/files.h"

/* From @time on, a function lies at @address. */
struct jit_load {
	u64 time;		/* by the recording's clock */
	u64 address, size;
	const char *name;	/* the name and the code point into the dump */
	const u8 *code;
	u64 offset;		/* in the cached file */
};

struct jitdump {
	GMappedFile *bytes;
	GArray *loads;		/* in time order */
};

/* Parses what has been fetched of a FILE_DUMP. Call jitdump_clear() after a failure too. */
bool jitdump_read(struct jitdump *dump, const struct file *file, const struct clocks *clocks,
		  GError **error);
void jitdump_clear(struct jitdump *dump);

/* Caches one ELF file with the name and the code of each load, and sets their offsets. */
bool jitdump_cache(struct jitdump *dump, const struct perfnet_build_id *id, const char *name,
		   const char *machine, GError **error);

#endif
