/* SPDX-License-Identifier: GPL-2.0 */
/* The figures that perf stat derives from counts, such as instructions per cycle. */
#ifndef PERFNET_STAT_METRIC_H
#define PERFNET_STAT_METRIC_H

#include "events/events.h"

struct metric {
	const char *unit;	/* NULL if there is no figure */
	double value;
	int decimals;
	bool is_percent;
};

/*
 * Returns the figure for event @index. @counts has a count for each event, all from the same CPUs,
 * and NAN where there is none. @elapsed is in ns.
 */
struct metric metric_derive(const struct plan *plan, const double *counts, unsigned int index,
			    double elapsed);

#endif
