/* SPDX-License-Identifier: GPL-2.0 */
/* A command that runs under ssh, as the user. One follows another for stat -r. */
#ifndef PERFNET_SSH_JOB_H
#define PERFNET_SSH_JOB_H

#include "ssh/shell.h"

struct job {
	struct shell *shell;
	u32 pid;
	int exits;		/* how many of its two outputs have ended */
	int status;
};

/* Between these two it has a pid, and has not yet done its exec. */
bool job_spawn(struct job *job, char **argv, int out_fd, GError **error);
void job_go(struct job *job);

/* SIGINT, SIGTERM or SIGKILL, for all that it has forked too. */
void job_signal(struct job *job, int number);

/* Takes in what the target has said. Never waits. */
void job_tend(struct job *job);

static inline bool job_has_exited(const struct job *job)
{
	return job->exits > 0;
}

/* Kills it if it still runs, and waits for the rest of its output. */
void job_finish(struct job *job);

#endif
