/* SPDX-License-Identifier: GPL-2.0 */
/* The counters of one run of stat, and their readings. */
#ifndef PERFNET_MEASURE_COUNTS_H
#define PERFNET_MEASURE_COUNTS_H

#include "measure/counters.h"
#include "stat/report.h"

struct counts {
	GPtrArray *sets;	/* of struct counters. Only --comm has other than one */
	unsigned int latecomers;	/* processes that --comm found after the start */
	bool is_full;		/* some of those could not be counted */
	bool may_lack_threads;	/* some were born while their process's events opened */
	struct target *target;
	const struct options *options;
	const struct plan *plan;
	struct places *places;

	/* The rest is private. */
	GHashTable *counted;	/* the pids that --comm has found */
	u32 nr_open;		/* on the target, where a set that was given up stays */
	u64 next_search;
	bool is_on;
};

/* @command is as for counters_open(). counts_close() is needed after a failure too. */
bool counts_open(struct counts *counts, struct target *target, const struct options *options,
		 const struct plan *plan, struct places *places, u32 command, GError **error);
void counts_close(struct counts *counts);

/* Enables those that no exec will. */
bool counts_start(struct counts *counts, GError **error);

/* As counters_switch(). */
bool counts_switch(struct counts *counts, const char *name, bool on, GError **error);

/* Looks for new processes of --comm, if that is due. */
bool counts_poll(struct counts *counts, GError **error);
int counts_timeout_ms(const struct counts *counts);

/* Returns what report_add_run() takes. */
GPtrArray *counts_read(struct counts *counts, GError **error);

#endif
