/* SPDX-License-Identifier: GPL-2.0 */
/* perf's task records, laid out as the kernel does, without a trailer. */
#ifndef PERFNET_LIB_RECORDS_H
#define PERFNET_LIB_RECORDS_H

#include "compat/perf_abi.h"
#include "lib/buffer.h"
#include "lib/buildid.h"

struct perfnet_fork_record {	/* EXIT too */
	struct perf_event_header header;
	u32 pid, ppid;
	u32 tid, ptid;
	u64 time;
};

struct perfnet_comm_record {	/* then the name */
	struct perf_event_header header;
	u32 pid, tid;
};

struct perfnet_mmap2_record {	/* then the name */
	struct perf_event_header header;
	u32 pid, tid;
	u64 start, len, pgoff;
	union {
		struct {
			u32 major, minor;
			u64 inode, generation;
		};
		struct perfnet_build_id id;	/* with PERF_RECORD_MISC_MMAP_BUILD_ID */
	};
	u32 prot, flags;
};

/*
 * Appends @record, which is @len bytes and starts with its header, then @name
 * unless NULL, padded to 8 bytes. Fills in the size.
 */
void perfnet_put_record(struct perfnet_buffer *out, const void *record, size_t len,
			const char *name);

/* For PERFNET_WALK_TAGS. */
void perfnet_tag_id(struct perfnet_build_id *id, u64 device, u64 inode);

void perfnet_put_task(struct perfnet_buffer *out, u32 pid, u32 tid, u32 ppid, u64 time,
		      const char *comm);

#endif
