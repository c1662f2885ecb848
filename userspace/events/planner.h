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

/* The event that counts the CPU time of what stat measures. */
static inline const char *planner_clock(const struct planner *planner)
{
	return planner->scope == SCOPE_SYSTEM ? "cpu-clock" : "task-clock";
}

/* Adds the events of each -e and --probe, with their filters. */
bool planner_add_chosen(struct planner *planner);

/* Applies --group, --all-user and --all-kernel to the user's events so far. */
bool planner_apply_to_all(struct planner *planner);

/* Leaves the target's sender out of the tracepoint @event. */
void planner_exclude_sender(const struct planner *planner, struct event *event);

/* preset.c: adds the events of "sched record" and the like. */
bool planner_add_preset(struct planner *planner);

/* syscalls.c: adds the events that a trace of system calls needs, if this is one. */
bool planner_add_syscalls(struct planner *planner);

/* metrics.c: adds the events of -M. */
bool planner_add_metrics(struct planner *planner);

/* Returns the scope that the options ask for, which is never SCOPE_FOLLOW. */
enum event_scope planner_scope(const struct planner *planner);

/* One cgroup goes to every event; several go to the events in order. */
bool planner_set_cgroups(struct planner *planner);

/* @build adds the events and sets the scope. */
struct plan *planner_run(bool (*build)(struct planner *planner), const struct options *options,
			 struct event_source *source, const struct plan_limits *limits,
			 GError **error);

#endif
