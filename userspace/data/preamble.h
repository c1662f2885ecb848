/* SPDX-License-Identifier: GPL-2.0 */
/* The start of a stream in perf's pipe format: the events, and the target. */
#ifndef PERFNET_DATA_PREAMBLE_H
#define PERFNET_DATA_PREAMBLE_H

#include "measure/counters.h"

GByteArray *preamble_build(const struct counters *counters, const struct options *options,
			   GError **error);

/* What preamble_build() has left to be written before the first marker, or NULL. */
GByteArray *preamble_build_late(const struct counters *counters, const struct options *options);

/* tracing.c: the tracepoints' formats, or an empty array if there are none. */
GByteArray *tracing_data_build(const struct counters *counters);

#endif
