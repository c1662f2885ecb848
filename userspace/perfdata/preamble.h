/* SPDX-License-Identifier: GPL-2.0 */
/* The start of a stream in perf's pipe format: the events, and the target. */
#ifndef PERFNET_PERFDATA_PREAMBLE_H
#define PERFNET_PERFDATA_PREAMBLE_H

#include "measure/counters.h"

GByteArray *preamble_build(const struct counters *counters, const struct options *options,
			   bool marker_is_late, GError **error);

/*
 * An unused marker event cannot be taken out of a pipe, so it is described only
 * before its first record. Returns that description, or NULL if it cannot wait.
 */
GByteArray *preamble_build_late(const struct counters *counters);

#endif
