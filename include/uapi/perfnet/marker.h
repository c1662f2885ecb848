/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/* /dev/perfnet: data from applications, in the same stream as the samples. */
#ifndef _UAPI_PERFNET_MARKER_H
#define _UAPI_PERFNET_MARKER_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define PERFNET_MARKER_DEVICE	"/dev/perfnet"
#define PERFNET_MARKER_MAX	4096	/* bytes of payload; more gives EMSGSIZE */

/* The type registry. Payloads are in the target's byte order. */
#define PERFNET_MARKER_TEXT	1	/* no NUL needed; write(2) makes these too */
#define PERFNET_MARKER_CLOCK	2	/* struct perfnet_marker_clock */
#define PERFNET_MARKER_JIT	3	/* struct perfnet_marker_jit */
#define PERFNET_MARKER_PRIVATE	0x80000000U	/* this and above: never assigned */

/* Pairs an application's timestamp with the marker's own. */
struct perfnet_marker_clock {
	__u64	time;
	__u32	clock;		/* the application's own number for its clock */
	__u32	reserved;
};

/* Names code from now on. The name follows, to the end of the payload. */
struct perfnet_marker_jit {
	__u64	address;
	__u64	size;
};

struct perfnet_marker {
	__u32	type;
	__u32	len;
	__u64	payload;	/* a pointer */
};

#define PERFNET_IOC_MARK	_IOW(0xbf, 0x73, struct perfnet_marker)

/*
 * A marker's PERF_SAMPLE_RAW data, shaped like a tracepoint's. A location has
 * the length in its upper half and the offset in its lower. Text markers fill
 * @text, with control characters as \xNN; all others fill @data.
 */
#define PERFNET_MARKER_EVENT_ID	65534

struct perfnet_marker_sample {
	__u16	common_type;	/* PERFNET_MARKER_EVENT_ID */
	__u8	common_flags;
	__u8	common_preempt_count;
	__s32	common_pid;
	__u32	type;
	__u32	text;
	__u32	data;
};

#endif /* _UAPI_PERFNET_MARKER_H */
