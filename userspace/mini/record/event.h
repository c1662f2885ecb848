/* SPDX-License-Identifier: GPL-2.0 */
/* An event that a host asked for: one of the kernel's for each of its CPUs and threads. */
#ifndef PERFNET_MINI_RECORD_EVENT_H
#define PERFNET_MINI_RECORD_EVENT_H

#include "mini/base.h"

struct recording;

struct slot {
	int fd;			/* -1 when not open */
	int error;
	u64 id;			/* as the host knows it */
	u64 actual_id;
};

struct totals {
	u64 value, enabled, running, lost;
};

struct place {
	int cpu;		/* -1 for any */
	struct totals past;	/* from before the CPU went offline */
	struct slot *slots;	/* one for each thread */
};

struct event {
	struct perf_event_attr attr;
	bool partial;		/* some CPUs may lack it */
	bool enabled;
	const struct event *leader;
	char *filter;
	int cgroup;

	u32 nr_tids;		/* at least 1: a tid of -1 stands for all */
	pid_t *tids;
	struct slot *slots;
	u32 nr_places;
	struct place places[];
};

/* slots.c. Opens those that are not open, and fails only if that is an error. */
int slots_open(struct recording *rec, const struct event *event, u32 n,
	       const struct keep_up *keep_up, struct perfnet_request *req);
void slots_ioctl(const struct event *event, u32 n, unsigned long command);
struct totals slots_read(const struct event *event, u32 n);
void slots_close(const struct event *event, u32 n);

/* open.c */
int events_open(struct recording *rec, const struct keep_up *keep_up, struct perfnet_request *req);
void event_free(struct event *event);

/* events.c */
int events_enable(struct recording *rec, struct perfnet_request *req);
int events_count(struct recording *rec, struct perfnet_request *req);
void events_disable(struct recording *rec);
void events_replug(struct recording *rec, int cpu);
u64 events_lost(const struct recording *rec);

#endif
