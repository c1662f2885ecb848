/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An event that a host asked for. It is made of slots: one of the kernel's
 * events for each of its CPUs and, within a CPU, for each of its threads.
 */
#ifndef PERFNET_CORE_EVENT_H
#define PERFNET_CORE_EVENT_H

#include "core/os.h"

/* This flag is not on the wire. It drops the samples of the thread that opens the event. */
#define PERFNET_OPEN_NOT_SENDER	(1U << 31)

/* The flags of an event that the system hooks. */
#define PERFNET_OPEN_HOOKED	(PERFNET_OPEN_FOLLOW | PERFNET_OPEN_MARKER | \
				 PERFNET_OPEN_NOT_SENDER | PERFNET_OPEN_COMPACT)

/* A struct perf_event, with its file and its part of a context. */
#define PERFNET_SLOT_BYTES	2560

struct perfnet_event_slot {
	struct file *file;		/* NULL when not open */
	u64 id;				/* as the host knows it */
	int error;
	bool copies_counted;		/* by the system */
};

struct perfnet_event_cpu {
	int cpu;			/* -1 for any */
	unsigned int epoch;		/* the CPU's, when the slots were opened */
	u32 paid;			/* the number of slots that are charged */
	bool came_late;			/* the CPU has come online since the event was enabled */
	int gap;			/* why the event could not be opened then, or 0 */
	struct perfnet_totals past;	/* from before the CPU went offline */
	struct perfnet_event_slot *slots;	/* this CPU's row of the event's */

	/* The system allocates this when it hooks a slot. It lasts through hotplug. */
	struct perfnet_stages *stages;
};

struct perfnet_event {
	struct perf_event_attr attr;
	u32 index;
	u32 flags;			/* PERFNET_OPEN_* */
	u32 unwind_depth;		/* 0 without PERFNET_OPEN_UNWIND */
	bool enabled;
	bool has_run;			/* it has been enabled at some time */
	struct perfnet_event *leader;
	char *filter;
	struct file *cgroup;
	struct file *chain_event;	/* see compact_event.h */
	u64 charged;

	u32 nr_tids;			/* at least 1: a tid of -1 stands for all */
	pid_t *tids;
	struct perfnet_event_slot *slots;
	u32 nr_cpus;
	struct perfnet_event_cpu cpus[];
};

struct perfnet_event *perfnet_event_new(u32 nr_cpus, u32 nr_tids, struct perfnet_request *req);

/* For these two, the event must have been unhooked. */
void perfnet_event_close_all_but_one(struct perfnet_event *event);
void perfnet_event_free(struct perfnet_event *event);

/* Refuses @more slots if they would take the request's recording past its limit. */
int perfnet_check_slots(struct perfnet_request *req, u64 more);

/*
 * These act on the slots of cpus[@n]. Opening leaves open ones alone, and does not
 * fail for a thread that has ended or a CPU that is offline.
 */
int perfnet_slots_open(struct perfnet_event *event, u32 n, struct perfnet_request *req);
void perfnet_slots_ioctl(const struct perfnet_event *event, u32 n, unsigned int command);
u64 perfnet_slots_lost_by_writer(const struct perfnet_event *event, u32 n);
struct perfnet_totals perfnet_slots_read(const struct perfnet_event *event, u32 n);

/* If unhooking returns true, an RCU grace period must pass before closing. */
bool perfnet_slots_unhook(const struct perfnet_event *event, u32 n);
void perfnet_slots_close(struct perfnet_event *event, u32 n);

#endif
