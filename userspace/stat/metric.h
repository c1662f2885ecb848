/* SPDX-License-Identifier: GPL-2.0 */
/* The figures that perf stat derives from counts, such as instructions per cycle. */
#ifndef PERFNET_STAT_METRIC_H
#define PERFNET_STAT_METRIC_H

#include "events/events.h"

#define MAX_METRICS	2	/* of one event */

struct metric {
	char unit[64];		/* "" if there is no figure */
	double value;
	int decimals;
	bool is_percent;
	bool is_rate;		/* per second; a line shows it with a prefix such as K */
};

/*
 * Fills @metrics with the figures for event @index; each has its own slot. @counts has a count for
 * each event, all from the same place, and NAN where there is none. @elapsed is in ns.
 */
void metrics_derive(const struct plan *plan, const double *counts, unsigned int index,
		    double elapsed, struct metric metrics[MAX_METRICS]);

#endif
