/* SPDX-License-Identifier: GPL-2.0 */
/* The table of trace -s: each thread's system calls, with their errors and times. */
#ifndef PERFNET_TRACE_CALL_SUMMARY_H
#define PERFNET_TRACE_CALL_SUMMARY_H

#include "util/io.h"

struct finished_call {
	u32 pid, tid;
	const char *comm, *name;
	u64 duration;		/* ns */
	bool failed;
};

struct call_summary *call_summary_new(void);
void call_summary_free(struct call_summary *summary);
void call_summary_add(struct call_summary *summary, const struct finished_call *call);

/* Appends perf trace's tables, or a line of JSON for each row. */
void call_summary_print(const struct call_summary *summary, bool json, GString *out);

#endif
