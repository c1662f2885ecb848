/* SPDX-License-Identifier: GPL-2.0 */
/* One line of perf stat's output, as text, CSV or JSON. */
#ifndef PERFNET_STAT_LINE_H
#define PERFNET_STAT_LINE_H

#include "stat/metric.h"

struct stat_layout {
	FILE *out;
	const char *separator;	/* for CSV, else NULL */
	bool json;
	bool has_cgroups;
	bool has_error;		/* several runs */
	int unit_width;
};

struct stat_line {
	const struct event *event;
	const char *time;	/* of the interval, or NULL */
	int cpu;		/* -1 for all */
	const char *missing;	/* shown in place of the count, or NULL */
	double count;		/* in the event's unit */
	double error;		/* percent */
	double running;		/* ns */
	double share;		/* percent of its time that the event had a counter */
	struct metric metric;
};

void stat_line_print(const struct stat_layout *layout, const struct stat_line *line);

#endif
