/* SPDX-License-Identifier: GPL-2.0 */
/* The metrics of stat -M: those of perf's that need only generic events. */
#ifndef PERFNET_EVENTS_METRICS_H
#define PERFNET_EVENTS_METRICS_H

#include "events/events.h"

/* These stand in the place of an event's name. */
#define METRIC_CLOCK	"clock"		/* cpu-clock or task-clock */
#define METRIC_ELAPSED	"elapsed"
#define METRIC_STALLS	"stalls"	/* the larger of the two counts of stalled cycles */

/* It is @scale times @part over @whole, and is shown on the line of its first event. */
struct named_metric {
	const char *name;
	const char *group;
	const char *part, *whole;
	double scale;
	const char *unit;	/* or "" */
};

/* Ends with an entry that has no name. */
extern const struct named_metric named_metrics[];

#endif
