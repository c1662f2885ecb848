/* SPDX-License-Identifier: GPL-2.0 */
/* An aligned copy of a record, for those that must outlive the receive buffer. */
#ifndef PERFNET_PIPELINE_COPY_H
#define PERFNET_PIPELINE_COPY_H

#include "data/layout.h"

struct record_copy {
	struct trailer trailer;
	struct file *file;		/* a reference to an MMAP2's file, or NULL */
	const struct event *event;	/* set if it goes to consumer_deliver() */
	bool walked;			/* it comes from the walk of tasks, not from a ring */
	bool verbatim;			/* no sideband record: ->len includes its trailer */
	size_t len;
	union {
		struct perf_event_header header;
		struct perfnet_fork_record fork;
		struct perfnet_mmap2_record map;
	};
};

static inline bool copy_is_switch(const struct record_copy *copy)
{
	return copy->header.type == PERF_RECORD_SWITCH_CPU_WIDE;
}

#endif
