/* SPDX-License-Identifier: GPL-2.0 */
/* From readings to the figures of each line: differences, scaling, sums and means. */
#ifndef PERFNET_STAT_SUMS_H
#define PERFNET_STAT_SUMS_H

#include "stat/place.h"
#include "stat/series.h"

#define ANYWHERE	(-1)

/* Totals since the event was enabled. */
struct reading {
	int where;		/* a CPU, with --per-thread a thread, or ANYWHERE */
	uint64_t value;
	uint64_t enabled;
	uint64_t running;
};

/* One event in one place, or in all. */
struct cell {
	bool is_read;
	unsigned int cpus;	/* that went into it */
	struct series values;
	double total_enabled;
	double total_running;

	/* These are sums over the present run or interval. */
	unsigned int readings;
	double value, enabled, running;
};

struct column {
	const struct place *place;	/* NULL in the total */
	struct cell cells[];		/* one for each event of the plan */
};

struct sums {
	const struct options *options;
	const struct plan *plan;
	struct places *places;
	unsigned int *line_of;	/* for each event, the one whose cells take its counts */
	struct column *total;
	GPtrArray *columns;	/* in their places' order; empty without -A or --per- */

	/* The rest is private. */
	GHashTable *by_place;
	GHashTable *last;	/* struct reading, by event and where */
};

struct sums *sums_new(const struct options *options, const struct plan *plan,
		      struct places *places);
void sums_free(struct sums *sums);

/* Adds what has been counted since the last call, as one more value of each cell. */
void sums_add(struct sums *sums, const GPtrArray *readings);

/* The next readings count from zero. */
void sums_restart(struct sums *sums);

/* Forgets the values so far. */
void sums_clear(struct sums *sums);

#endif
