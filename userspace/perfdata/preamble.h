/* SPDX-License-Identifier: GPL-2.0 */
/* The start of a stream in perf's pipe format: the events, and the target. */
#ifndef PERFNET_PERFDATA_PREAMBLE_H
#define PERFNET_PERFDATA_PREAMBLE_H

#include "measure/counters.h"

GByteArray *preamble_build(const struct counters *counters, const struct options *options,
			   bool marker_is_late, GError **error);

/*
 * A pipe cannot take the marker event back, so it may wait for its first record.
 * Returns what to write then; or NULL if it cannot wait.
 */
GByteArray *preamble_build_late(const struct counters *counters);

#endif
