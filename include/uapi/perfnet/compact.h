/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The records of a compact ring, which the module's own writer fills. The host
 * expands each into the record that perf would have written. Like perf's, they
 * are in the target's byte order, and their sizes are multiples of 8.
 *
 * A sample has these parts, in this order:
 *
 *	struct perfnet_compact
 *	struct perfnet_compact_rest	with PERFNET_COMPACT_REST
 *	struct perfnet_compact_task	with PERFNET_COMPACT_TASK
 *	struct perfnet_compact_site	with PERFNET_COMPACT_SITE
 *	the call chain			with PERF_SAMPLE_CALLCHAIN, as perf writes it
 *	the user registers		with PERF_SAMPLE_REGS_USER, as perf writes them
 *	struct perfnet_stack		with PERFNET_OPEN_UNWIND, and what follows it
 *	the raw data			with PERF_SAMPLE_RAW, less its first 8 and last 4 bytes
 *
 * A part that is left out is as it was in the same event's last sample in this
 * ring, or zero before the first. A sample with PERFNET_COMPACT_ALONE has all
 * three, and does not count as the last. The ring's number gives the CPU, and
 * the event's slot on that CPU gives the id.
 */
#ifndef _UAPI_PERFNET_COMPACT_H
#define _UAPI_PERFNET_COMPACT_H

#include <linux/perf_event.h>
#include <linux/types.h>

/* An event with PERFNET_OPEN_COMPACT has no fields beyond these. Unless it unwinds, it has RAW. */
#define PERFNET_COMPACT_FIELDS	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | \
				 PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | \
				 PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER)

/* The only user register that it may have, on arm64: the link register, for -g. */
#define PERFNET_COMPACT_ARM64_REGS	(1ULL << 30)

#define PERFNET_COMPACT_EVENT	0x0fff	/* the index in struct perfnet_open */
#define PERFNET_COMPACT_REST	0x1000
#define PERFNET_COMPACT_TASK	0x2000
#define PERFNET_COMPACT_SITE	0x4000
#define PERFNET_COMPACT_ALONE	0x8000
#define PERFNET_COMPACT_PARTS	(PERFNET_COMPACT_REST | PERFNET_COMPACT_TASK | PERFNET_COMPACT_SITE)

/* With none of the parts, ALONE marks a struct perfnet_compact_lost. */
#define PERFNET_COMPACT_LOST	PERFNET_COMPACT_ALONE

/* So that the expanded record fits into a perf_event_header's size. */
#define PERFNET_COMPACT_MAX	(0x10000 - 128)

/* @size lies where a perf_event_header has it. */
struct perfnet_compact {
	__u32	time_low;
	__u16	what;		/* PERFNET_COMPACT_* */
	__u16	size;
};

struct perfnet_compact_rest {
	__u32	time_high;
	__u32	raw_tail;	/* the last 4 bytes, which are often padding */
};

struct perfnet_compact_task {
	__u32	tid, pid;
	__u64	raw_head;	/* the common fields: type, flags, preempt count and pid */
};

struct perfnet_compact_site {
	__u64	ip;
	__u64	period;
	__u64	misc;		/* as in a perf_event_header */
};

/* Samples of any event found no room in this ring. The rest is that of the sample that did. */
struct perfnet_compact_lost {
	struct perfnet_compact header;
	__u32	time_high;
	__u32	reserved;
	__u32	tid, pid;
	__u64	lost;
};

#endif /* _UAPI_PERFNET_COMPACT_H */
