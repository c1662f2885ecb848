/* SPDX-License-Identifier: GPL-2.0 */
/* Reading from an event_source, where a missing file is no error. */
#ifndef PERFNET_EVENTS_SOURCE_H
#define PERFNET_EVENTS_SOURCE_H

#include "events/events.h"

#define PMU_ROOT	"sys/bus/event_source/devices"
#define TRACING_ROOT	"tracing/events"

/* Sets @text to NULL if the file is not there. */
bool source_read(struct event_source *source, char **text, GError **error, const char *fmt, ...)
	G_GNUC_PRINTF(4, 5);

/* Returns sorted names, each safe in a path and on a terminal. A missing directory is empty. */
GPtrArray *source_list(struct event_source *source, GError **error, const char *fmt, ...)
	G_GNUC_PRINTF(3, 4);

/* Returns the tracepoints of @system or, for NULL, the systems. */
GPtrArray *source_tracepoints(struct event_source *source, const char *system, GError **error);

/* Returns the events that @pmu names, without their .scale, .unit and similar files. */
GPtrArray *source_pmu_events(struct event_source *source, const char *pmu, GError **error);

/* Whether @pmu is named like the PMU of one kind of core, where there can be several. */
bool source_may_name_cores(const char *pmu);

#endif
