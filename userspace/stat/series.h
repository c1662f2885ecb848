/* SPDX-License-Identifier: GPL-2.0 */
/* A running mean and variance, by Welford's method. */
#ifndef PERFNET_STAT_SERIES_H
#define PERFNET_STAT_SERIES_H

#include <math.h>

struct series {
	unsigned int length;
	double mean;
	double squares;
};

static inline void series_add(struct series *series, double value)
{
	double step = value - series->mean;

	series->mean += step / ++series->length;
	series->squares += step * (value - series->mean);
}

/* The standard error of the mean, as perf shows it. */
static inline double series_error(const struct series *series)
{
	if (series->length < 2)
		return 0;
	return sqrt(series->squares / (series->length - 1) / series->length);
}

static inline double series_error_percent(const struct series *series)
{
	return series->mean > 0 ? 100 * series_error(series) / series->mean : 0;
}

#endif
