/* SPDX-License-Identifier: GPL-2.0 */
/* What a sum is for: a CPU, a core, a socket, a thread and so on. */
#ifndef PERFNET_STAT_PLACE_H
#define PERFNET_STAT_PLACE_H

#include "events/events.h"

struct place {
	enum aggregation kind;
	int order[3];		/* its ids, the widest first */
	char label[80];		/* as perf shows it, such as S0-D0-C3; safe to print */
};

/* Indexed by enum aggregation. */
extern const struct place_kind {
	const char *name;
	int width;		/* of its label in text */
	bool shows_cpus;	/* their number follows the label */
} place_kinds[];

/* The topology is read from @source when it is first needed. */
struct places *places_new(struct event_source *source, unsigned int cache_level);
void places_free(struct places *places);

void places_name_thread(struct places *places, int tid, const char *comm);

/* @where is a CPU, or for BY_THREAD a thread. Equal places are one, and last as @places does. */
const struct place *places_find(struct places *places, enum aggregation kind, int where);

int place_compare(const struct place *a, const struct place *b);

#endif
