/* SPDX-License-Identifier: GPL-2.0 */
/* What each event of a recording samples, and how often. */
#ifndef PERFNET_EVENTS_SAMPLING_H
#define PERFNET_EVENTS_SAMPLING_H

#include "events/parser.h"

/* Fills in the rates and sample fields of @events, from the options and their own terms. */
bool sampling_configure(GPtrArray *events, const struct options *options,
			struct event_source *source, GError **error);

/* Unwinding by DWARF also needs the maps of data, so perf implies -d there. */
bool sampling_wants_data(const struct options *options);

#endif
