/* SPDX-License-Identifier: GPL-2.0 */
/* Opens one event on the target: where, with which flags, and what to try if it is refused. */
#ifndef PERFNET_MEASURE_OPEN_H
#define PERFNET_MEASURE_OPEN_H

#include "measure/counters.h"

/* What holds for all the events of a plan. */
struct opening {
	struct counters *counters;
	const struct options *options;
	bool counting;		/* stat: no rings, and no event is essential */
	GArray *cpus;		/* all that the target can have */
	GArray *tids;		/* empty unless the events are per task */
	bool one_id;		/* an event's threads may share an id */
};

/* Also true, with ->open unset, for an event that the measurement can do without. */
bool counter_open(const struct opening *opening, struct counter *counter, GError **error);

static inline bool ids_contain(const GArray *ids, u32 id)
{
	for (guint i = 0; i < ids->len; i++) {
		if (g_array_index(ids, u32, i) == id)
			return true;
	}
	return false;
}

static inline void append_ids(GByteArray *bytes, const GArray *ids)
{
	for (guint i = 0; i < ids->len; i++)
		append_u32(bytes, htole32(g_array_index(ids, u32, i)));
}

#endif
