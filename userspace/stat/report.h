/* SPDX-License-Identifier: GPL-2.0 */
/* Counts, printed as perf stat prints them. */
#ifndef PERFNET_STAT_REPORT_H
#define PERFNET_STAT_REPORT_H

#include "events/events.h"

/* Totals since the event was enabled. */
struct reading {
	int cpu;		/* -1 where the event follows tasks */
	uint64_t value;
	uint64_t enabled;
	uint64_t running;
};

struct report;

/* @subject names what was measured: "system wide", or the command. */
struct report *report_new(const struct options *options, const struct plan *plan,
			  const char *subject, FILE *out);

/*
 * @readings has a GArray of struct reading for each event of the plan, empty
 * if the target does not support it. @elapsed counts ns from the run's start.
 * Every run ends with report_add_run(), also one that is shown in intervals.
 */
void report_interval(struct report *report, const GPtrArray *readings, uint64_t elapsed);
void report_add_run(struct report *report, const GPtrArray *readings, uint64_t elapsed);

/* Prints the runs added so far, unless intervals were printed instead. */
void report_finish(struct report *report);
void report_free(struct report *report);

#endif
