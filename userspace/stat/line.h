/* SPDX-License-Identifier: GPL-2.0 */
/* One line of perf stat's output, as text, CSV or JSON. */
#ifndef PERFNET_STAT_LINE_H
#define PERFNET_STAT_LINE_H

#include "stat/metric.h"
#include "stat/place.h"

struct stat_layout {
	FILE *out;
	const char *separator;	/* for CSV, else NULL */
	bool json;
	bool groups_digits;
	bool has_cgroups;
	bool has_error;		/* several runs */
	int unit_width;
};

/* What a line starts with. */
struct stat_prefix {
	const char *time;	/* of the interval, or NULL */
	const struct place *place;	/* or NULL */
	unsigned int cpus;
};

struct stat_line {
	struct stat_prefix prefix;
	const struct event *event;
	const char *name;
	const char *missing;	/* shown in place of the count, or NULL */
	double count;		/* in the event's unit */
	double error;		/* percent */
	double running;		/* ns */
	double share;		/* percent of its time that the event had a counter */
	struct metric metrics[MAX_METRICS];
};

void stat_line_print(const struct stat_layout *layout, const struct stat_line *line);

/* For --metric-only: a line is a row, and each metric has a column. */
struct stat_field {
	char *label;		/* safe to print */
	struct metric metric;
};

/* @fields is a GArray of struct stat_field. Of the heading, @kind says what the rows are for. */
void stat_row_print(const struct stat_layout *layout, const struct stat_prefix *prefix,
		    const GArray *fields);
void stat_row_print_heading(const struct stat_layout *layout, bool has_time, enum aggregation kind,
			    const GArray *fields);

/* The heading over the lines of intervals, in text. */
void stat_line_print_heading(const struct stat_layout *layout, enum aggregation kind);

#endif
