/* SPDX-License-Identifier: GPL-2.0 */
/* Creates probes on the target, within a recording. */
#ifndef PERFNET_MEASURE_PROBE_H
#define PERFNET_MEASURE_PROBE_H

#include "events/events.h"

/* This is event_source's probe(). @source must be that of a struct target. */
char *probe_create(struct event_source *source, const struct probe *probe, GError **error);

#endif
