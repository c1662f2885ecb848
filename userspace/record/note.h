/* SPDX-License-Identifier: GPL-2.0 */
/* A copy of a record, aligned and without its trailer. */
#ifndef PERFNET_RECORD_NOTE_H
#define PERFNET_RECORD_NOTE_H

#include "data/layout.h"

struct note {
	struct trailer trailer;
	struct file *file;
	const void *source;
	bool walked;
	bool is_whole;		/* it has its trailer after all, and is written as it is */
	size_t len;
	union {
		struct perf_event_header header;
		struct perfnet_fork_record fork;
		struct perfnet_mmap2_record map;
	};
};

static inline bool note_is_switch(const struct note *note)
{
	return note->header.type == PERF_RECORD_SWITCH_CPU_WIDE;
}

#endif
