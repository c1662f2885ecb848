/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The module's writer. It takes the place of perf's for tracepoints, markers and events
 * that unwind, and puts a record of perfnet/compact.h into a ring of the module's own.
 */
#ifndef PERFNET_PERF_WRITER_H
#define PERFNET_PERF_WRITER_H

#include <asm/local64.h>
#include <perfnet/compact.h>

#include "core/event.h"

/* The parts that a record leaves out while they stay the same. */
struct perfnet_writer_parts {
	union {
		struct perfnet_compact_rest rest;
		u64 rest_word;
	};
	union {
		struct perfnet_compact_task task;
		u64 ids_word;
	};
	u64 ip, period;
};

/* One for each CPU of an event. Only that CPU's outermost writer touches ->last. */
struct perfnet_writer {
	struct perfnet_writer_parts last;

	/* Of a plain sample that is like the last one; see perfnet_writer_write(). */
	u64 short_header;			/* with no time */
	u32 short_raw_size;			/* U32_MAX while there is none */
	u32 short_size;

	const unsigned long *perfs_head;	/* of perf's ring on this CPU */
	unsigned long head_passed;		/* the clock has moved since that was here */
	u64 early;				/* by so much a sample is dated */

	struct perfnet_writer_ring *ring;	/* NULL if the event has perf's writer */
	perf_overflow_handler_t perfs;		/* which fills perf's ring */
	u64 (*clock)(void);			/* NULL for perf's own */
	struct file *chain_event;		/* NULL without call chains */
	struct perfnet_unwinder_cpu *unwinder;	/* NULL unless the event unwinds */
	u16 unwind_depth;
	u16 most_steps;				/* see unwind/kernel_steps.h */
	u16 index;
	bool only_copies;			/* it has a ring, and does not unwind */
	bool has_raw;
	bool backward;
	bool has_user_regs;
	bool is_plain;				/* forward, and with no call chain */
	local64_t lost;
};

/* @file is one of @owner's slots on the CPU of @ring. */
void perfnet_writer_init(struct perfnet_writer *writer, const struct perfnet_event *owner,
			 struct file *file, struct perfnet_ring *ring,
			 struct perfnet_unwinder_cpu *unwinder);

/* For the overflow handler. @event may be an inherited copy. */
void perfnet_writer_write(struct perf_event *event, struct perf_sample_data *data,
			  struct pt_regs *regs, struct perfnet_writer *writer);
void perfnet_writer_unwind(struct perf_event *event, struct perf_sample_data *data,
			   struct pt_regs *regs, struct perfnet_writer *writer);

/* See struct perfnet_os. */
int perfnet_writer_check_clock(struct perfnet_request *req);

#endif
