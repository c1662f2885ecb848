/* SPDX-License-Identifier: GPL-2.0 */
/* Reads back what stat -j has printed, perfnet's or perf's. */
#ifndef PERFNET_STAT_RESULTS_H
#define PERFNET_STAT_RESULTS_H

#include "stat/series.h"
#include "util/error.h"

#define LARGEST_RESULTS	(64 << 20)

struct result {
	char *name;		/* the event, with its cgroup and place; safe to print */
	char *unit;
	struct series values;	/* empty if it was not counted. Each appended run adds one */
	double error;		/* in percent, as -r has printed it; else NAN */
	unsigned int namesakes;
};

struct results {
	GPtrArray *all;		/* in the file's order */
	GHashTable *by_name;
};

/* results_clear() is needed after a failure too. */
bool results_read(struct results *results, const char *path, GError **error);
void results_clear(struct results *results);

/* The standard error of the mean in percent, or NAN if there was only one run. */
double result_spread(const struct result *result);

#endif
