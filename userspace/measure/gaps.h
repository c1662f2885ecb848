/* SPDX-License-Identifier: GPL-2.0 */
/* What a measurement missed as a whole: a CPU, an event or tasks. Lost samples are not here. */
#ifndef PERFNET_MEASURE_GAPS_H
#define PERFNET_MEASURE_GAPS_H

#include "measure/counters.h"

/* All zeros is none. */
struct gaps {
	GPtrArray *all;
};

/* After STOP and counters_read(). False only if the link fails. */
bool gaps_find(struct gaps *gaps, const struct counters *counters, const struct options *options,
	       GError **error);

/* Prints the gaps and forgets them. True if one of them makes the measurement a failure. */
bool gaps_report(struct gaps *gaps);

#endif
