/* SPDX-License-Identifier: GPL-2.0 */
/* The modules that are loaded, or were during the recording. */
#ifndef PERFNET_MINI_RECORD_MODULES_H
#define PERFNET_MINI_RECORD_MODULES_H

#include "mini/record/timebase.h"

struct module {
	struct module *next;
	u64 serial;
	u64 identity;		/* differs from one load to the next */
	u64 start, size;
	u64 loaded, unloaded;
	u8 digest[16];
	char name[64];
	bool seen;		/* by the scan that is under way */
	bool has_symbols;
	struct perfnet_buffer symbols;
};

struct modules {
	struct module *first;
	struct timebase *timebase;
	u64 epoch;		/* changes with the list */
	u64 unchanged_until;		/* a change that a scan finds is dated after this */
};

void modules_init(struct modules *modules, struct timebase *timebase);
void modules_scan(struct modules *modules);
void modules_free(struct modules *modules);

#endif
