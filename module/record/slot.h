/* SPDX-License-Identifier: GPL-2.0 */
/* An event that a host asked for, and the kernel's events that make it up. */
#ifndef PERFNET_RECORD_SLOT_H
#define PERFNET_RECORD_SLOT_H

#include <linux/perf_event.h>

#include "lib/request.h"
#include "record/marker.h"

struct perfnet_recording;

/* The event on one CPU, for one thread or for all. */
struct perfnet_event_slot {
	struct file *file;	/* NULL when not open */
	u64 id;
	int error;
};

struct perfnet_totals {
	u64 value, enabled, running, lost;
};

struct perfnet_event_cpu {
	int cpu;			/* -1 for any */
	unsigned int epoch;		/* the CPU's, when the slots were opened */
	struct perfnet_totals past;	/* from before the CPU went offline */
	struct perfnet_event_slot *slots;	/* one for each thread */
};

struct perfnet_event {
	struct perf_event_attr attr;
	u32 index;
	u32 flags;			/* PERFNET_OPEN_* */
	bool enabled;
	bool takes_latecomers;		/* if set, so is the leader's */
	struct perfnet_event *leader;
	char *filter;
	struct file *cgroup;

	u32 nr_tids;			/* at least 1: a tid of -1 stands for all */
	pid_t *tids;
	struct perfnet_event_slot *slots;
	u32 nr_cpus;
	struct perfnet_event_cpu cpus[];
};

/* Opens the slots of cpus[@n] that are not open. Fails only if that is an error. */
int perfnet_slots_open(struct perfnet_recording *rec, struct perfnet_event *event, u32 n,
		       struct perfnet_request *req);
void perfnet_slots_ioctl(struct perfnet_event *event, u32 n, unsigned int command);
void perfnet_slots_read(struct perfnet_event *event, u32 n, struct perfnet_totals *totals);

/* Closing takes two steps, with an RCU grace period between them. */
void perfnet_slots_unhook(struct perfnet_recording *rec, struct perfnet_event *event, u32 n);
void perfnet_slots_close(struct perfnet_event *event, u32 n);

#endif
