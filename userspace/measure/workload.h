/* SPDX-License-Identifier: GPL-2.0 */
/* What is measured, and so when measuring ends: a command, a time, or a signal. */
#ifndef PERFNET_MEASURE_WORKLOAD_H
#define PERFNET_MEASURE_WORKLOAD_H

#include "target/target.h"

struct workload {
	struct link *link;
	struct job *job;	/* runs the command after an ssh start; else NULL */
	char **argv;		/* NULL unless a command really runs */
	u32 pid;
	int out_fd;		/* for its stdout */
	u64 output[2];		/* bytes passed on */
	bool unacked[2];
	int signals_passed;
	bool attached;		/* by -p or -t */

	u64 duration;		/* 0 for no limit */
	u64 started;
};

/* With @stdout_taken, the command's stdout goes to stderr. */
void workload_init(struct workload *workload, struct target *target,
		   const struct options *options, bool stdout_taken);

/* Between these two a command has a pid, and has not yet done its exec. */
bool workload_spawn(struct workload *workload, GError **error);
bool workload_start(struct workload *workload, GError **error);

/* Passes on output and signals. */
bool workload_poll(struct workload *workload, GError **error);
bool workload_is_over(const struct workload *workload);

/* How long the caller may wait for the link before it calls those two again. */
int workload_timeout_ms(const struct workload *workload);

/* Is called once the events have stopped. @status is what to exit with if all else goes well. */
bool workload_finish(struct workload *workload, int *status, GError **error);

#endif
