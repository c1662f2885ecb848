/* SPDX-License-Identifier: GPL-2.0 */
/* For --remote USER@HOST: logs in, and has the module or the mini recorder listen for us. */
#ifndef PERFNET_SSH_START_H
#define PERFNET_SSH_START_H

#include "options/options.h"
#include "ssh/job.h"
#include "ssh/route.h"

struct ssh_start {
	struct route route;
	struct job job;

	const struct options *options;
	char *remote;		/* a copy of --remote, cut up */
	char *login;		/* [USER@]HOST */
	enum { SSH_LOGGING_IN, SSH_GETTING_ROOT, SSH_LOADING, SSH_LISTENING } stage;
	bool asked_password;
	char *why_mini;		/* NULL unless the mini recorder was sent */
};

/* Afterwards ->route gives connections. Call ssh_end() even after a failure. */
bool ssh_start(struct ssh_start *ssh, const struct options *options, GError **error);

/* Waits until the target is as it was found. */
void ssh_end(struct ssh_start *ssh);

#endif
