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
	bool closed[2];
	int signals_passed;
	bool attached;		/* by -p or -t */
	bool can_close;		/* the module can close the command's stdout and stderr */
	bool can_tell_times;
	bool selinux;		/* is enforcing, and the module runs the command */

	/* These serve to end a command whose output has no reader, where closing is impossible. */
	int unread;		/* writes that have failed with EPIPE */
	u64 sigpipe_sent;	/* when, or 0 */
	bool sigterm_sent;

	u64 duration;		/* 0 for no limit */
	u64 started;
};

/* With @stdout_taken, the command's stdout goes to stderr. */
void workload_init(struct workload *workload, struct target *target,
		   const struct options *options, bool stdout_taken);

/* The same for @argv, which runs beside no events and has no time limit. */
void workload_init_helper(struct workload *workload, struct target *target, char **argv,
			  bool stdout_taken);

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

/* After that: the CPU time of a command that has exited, in ns. False if it is unknown. */
bool workload_usage(const struct workload *workload, u64 *user, u64 *system);

#endif
