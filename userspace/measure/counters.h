/* SPDX-License-Identifier: GPL-2.0 */
/* A plan's events, open on the target. Both record and stat build on this. */
#ifndef PERFNET_MEASURE_COUNTERS_H
#define PERFNET_MEASURE_COUNTERS_H

#include "target/target.h"

struct totals {
	u64 value, enabled, running, lost;
	u64 lost_written;	/* how much of ->lost the recording has been told of */
};

struct counter {
	struct event *event;
	bool open;		/* false if the measurement goes on without it */
	u32 index;		/* on the target */
	GArray *cpus;		/* of uint32_t; empty for any */
	GArray *ids;		/* of u64, each once */
	u64 *cpu_ids;		/* one id for each CPU */
	bool *cpu_open;		/* whether it could be opened there at the start */
	struct totals *totals;	/* for each CPU, from counters_read() */
};

struct counters {
	struct target *target;
	const struct plan *plan;
	struct counter *all;	/* one for each event of the plan */
	u32 len;
	u32 nr_open;		/* with those of the recording's earlier counters */
	u32 command;		/* the pid that the events are inherited from, or 0 */
	bool following;		/* the target watches tasks for us */
};

/* An event on any CPU counts as being on one. */
static inline u32 counter_nr_cpus(const struct counter *counter)
{
	return MAX(counter->cpus->len, 1);
}

/* @command is the pid of a command that waits for its exec, or 0. */
struct counters *counters_open(struct target *target, const struct options *options,
			       const struct plan *plan, u32 command, GError **error);

/* For stat: opens the plan's events again, on @tids. The recording has @nr_open events so far. */
struct counters *counters_open_threads(struct target *target, const struct options *options,
				       const struct plan *plan, GArray *tids, u32 nr_open,
				       GError **error);
void counters_free(struct counters *counters);

/* These act on the counters from @first up to @end. A command's exec enables its own. */
bool counters_enable(struct counters *counters, u32 first, u32 end, GError **error);
bool counters_read(struct counters *counters, u32 first, u32 end, GError **error);

/* Switches the events called @name, or for NULL all but the tracking event. */
bool counters_switch(struct counters *counters, const char *name, bool on, GError **error);

/* The open ones among those from @first up to @end, as the target numbers them. */
struct perfnet_range counters_range(const struct counters *counters, u32 first, u32 end);

#endif
