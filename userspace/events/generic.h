/* SPDX-License-Identifier: GPL-2.0 */
/* The events whose numbers are the same on every machine. */
#ifndef PERFNET_EVENTS_GENERIC_H
#define PERFNET_EVENTS_GENERIC_H

#include "events/events.h"

struct generic_event {
	uint32_t type;
	uint64_t config;
	const char *name;
	const char *alias;	/* or NULL */
};

/* Hardware and software events. Ends with an entry that has no name. */
extern const struct generic_event generic_events[];

extern const char *const generic_tools[NR_TOOLS];

/* Also finds cache events such as LLC-load-misses, and raw ones such as r1a8. */
bool generic_find(const char *name, uint32_t *type, uint64_t *config);

/* These add the usual spellings to @names, which frees them with g_free(). */
void generic_cache_names(GPtrArray *names);
void generic_all_names(GPtrArray *names);

/* Whether a processor's own PMU counts events of @type. */
bool generic_needs_pmu(uint32_t type);

/* Whether @attr is cpu-clock or task-clock. */
bool generic_is_clock(const struct perf_event_attr *attr);

/* Whether @attr is a hardware or cache event with a PMU's type in the upper half of its config. */
bool generic_names_pmu(const struct perf_event_attr *attr);

#endif
