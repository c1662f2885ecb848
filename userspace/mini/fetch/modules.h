/* SPDX-License-Identifier: GPL-2.0 */
/* The modules that are loaded, or were during the recording. */
#ifndef PERFNET_MINI_FETCH_MODULES_H
#define PERFNET_MINI_FETCH_MODULES_H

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
	u64 quiet_at;		/* no change before this time is news */
};

/* modules.c */
void modules_init(struct modules *modules, struct timebase *timebase);
void modules_scan(struct modules *modules);
void modules_list(struct modules *modules, struct perfnet_buffer *out);
void modules_free(struct modules *modules);

/* A reader may have let out all before @time, and would warn of a map that is dated earlier. */
static inline void modules_note_pass(struct modules *modules, u64 time)
{
	modules->quiet_at = MAX(modules->quiet_at, time);
}

/* module_symbols.c */
int modules_symbols(struct modules *modules, const struct keep_up *keep_up,
		    struct perfnet_request *req);

#endif
