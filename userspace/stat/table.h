/* SPDX-License-Identifier: GPL-2.0 */
/* Which lines a set of sums makes, and in what order. */
#ifndef PERFNET_STAT_TABLE_H
#define PERFNET_STAT_TABLE_H

#include "stat/line.h"
#include "stat/sums.h"

struct stat_table {
	const struct stat_layout *layout;
	const struct sums *sums;
	const char *time;	/* of the interval, or NULL */
	double elapsed;		/* ns */
	bool with_heading;	/* over the columns */
};

void stat_table_print(const struct stat_table *table);

#endif
