/* SPDX-License-Identifier: GPL-2.0 */
/* Where the kernel, its modules and its generated code lay at each time. */
#ifndef PERFNET_NAMES_KERNEL_MAPS_H
#define PERFNET_NAMES_KERNEL_MAPS_H

#include "names/code.h"

struct kernel_map {
	u64 start, size;
	u64 bias;		/* an address less its offset in the code */
	u64 since, until;
	struct code *code;	/* a reference */
};

struct kernel_maps {
	struct kernel_map text;
	GArray *others;		/* in the order of their records */
};

void kernel_maps_init(struct kernel_maps *maps);
void kernel_maps_clear(struct kernel_maps *maps);

static inline bool kernel_maps_takes(const struct perf_event_header *record)
{
	return record->type == PERF_RECORD_KSYMBOL ||
	       (record->type == PERF_RECORD_MMAP2 &&
		(record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL);
}

/* Passes over other records. @len does not count the trailer. */
void kernel_maps_take(struct kernel_maps *maps, struct codes *codes,
		      const struct perf_event_header *record, size_t len, u64 time);

/* NULL if nothing is known there. It is valid until the maps change. */
const struct kernel_map *kernel_maps_find(const struct kernel_maps *maps, u64 address, u64 time);

/* Forgets what had gone by @time. */
void kernel_maps_sweep(struct kernel_maps *maps, u64 time);

#endif
