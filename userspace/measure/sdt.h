/* SPDX-License-Identifier: GPL-2.0 */
/* Finds USDT probes in the notes of the target's own files. */
#ifndef PERFNET_MEASURE_SDT_H
#define PERFNET_MEASURE_SDT_H

#include "events/events.h"

/* This is event_source's find_sdt(). @source must be that of a struct target. */
GPtrArray *sdt_find(struct event_source *source, const char *provider, const char *name,
		    const char *path, GError **error);

#endif
