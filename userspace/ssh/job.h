/* SPDX-License-Identifier: GPL-2.0 */
/* A command that runs on the target under ssh, as the user. stat -r runs several in turn. */
#ifndef PERFNET_SSH_JOB_H
#define PERFNET_SSH_JOB_H

#include "ssh/shell.h"

struct job {
	struct shell *shell;
	u32 pid;
	int exits;		/* how many of its two outputs have ended */
	int status;
	bool has_times;
	u64 user_ns, system_ns;
};

/* The full path of the program that job_spawn() would run for @name, or NULL. */
char *job_find_program(struct job *job, const char *name);

/* After job_spawn() the command has a pid, but waits with its exec until job_exec(). */
bool job_spawn(struct job *job, char **argv, int out_fd, GError **error);
void job_exec(struct job *job);

/* Sends SIGINT, SIGKILL, SIGPIPE or SIGTERM to the command and to all that it has forked. */
void job_signal(struct job *job, int number);

/* Handles the lines that the target's scripts have sent. It never waits. */
void job_poll(struct job *job);

static inline bool job_has_exited(const struct job *job)
{
	return job->exits > 0;
}

/* Kills the command if it still runs, and waits for the rest of its output. */
void job_finish(struct job *job);

#endif
