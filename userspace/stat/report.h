/* SPDX-License-Identifier: GPL-2.0 */
/* Counts, printed as perf stat prints them. */
#ifndef PERFNET_STAT_REPORT_H
#define PERFNET_STAT_REPORT_H

#include "stat/sums.h"

struct report;

/* In ns from the run's start, by enum tool. The last two are a command's, and known at its end. */
struct run_times {
	uint64_t ns[NR_TOOLS];
	bool has_usage;
};

/* @subject names what was measured: "system wide", or the command. */
struct report *report_new(const struct options *options, const struct plan *plan,
			  struct places *places, const char *subject, FILE *out);

/*
 * @readings has a GArray of struct reading for each event of the plan, empty if the target does
 * not support it. These fill in those of the tool events. Every run ends with report_add_run(),
 * also one that is shown in intervals.
 */
void report_interval(struct report *report, GPtrArray *readings, const struct run_times *times);
void report_add_run(struct report *report, GPtrArray *readings, const struct run_times *times);

/* Prints the runs added so far, unless intervals were printed instead, and forgets them. */
void report_finish(struct report *report);
void report_free(struct report *report);

#endif
