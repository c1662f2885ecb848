/* SPDX-License-Identifier: GPL-2.0 */
/* A plan in the making. plan_record.c and plan_stat.c each build one from these steps. */
#ifndef PERFNET_EVENTS_PLANNER_H
#define PERFNET_EVENTS_PLANNER_H

#include "events/parser.h"

struct planner {
	struct parser parser;
	const struct options *options;
	const struct plan_limits *limits;
	GPtrArray *events;
	enum event_scope scope;
	GError **error;
};

static inline struct event *event_at(const struct planner *planner, unsigned int index)
{
	return planner->events->pdata[index];
}

/* Adds the events of each -e and --probe, with their filters. */
bool planner_add_chosen(struct planner *planner);

/* Returns the scope that the options ask for, which is never SCOPE_FOLLOW. */
enum event_scope planner_scope(const struct planner *planner);

/* One cgroup goes to every event; several go to the events in order. */
bool planner_set_cgroups(struct planner *planner);

/* @build adds the events and sets the scope. */
struct plan *planner_run(bool (*build)(struct planner *planner), const struct options *options,
			 struct event_source *source, const struct plan_limits *limits,
			 GError **error);

#endif
