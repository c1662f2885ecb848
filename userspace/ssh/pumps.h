/* SPDX-License-Identifier: GPL-2.0 */
/* The threads that move ssh's stdin, stdout and stderr, and what shell.c shares with them. */
#ifndef PERFNET_SSH_PUMPS_H
#define PERFNET_SSH_PUMPS_H

#include "ssh/marks.h"

/* ssh's stdout or stderr. */
struct outlet {
	struct marks marks;
	struct shell *shell;
	int fd;
	int to;			/* atomic; -1 while no command runs */
};

/* Counted: a thread that is blocked on our own stdin or stdout cannot be joined. */
struct shell {
	char *token;
	GPid pid;
	bool closed, ended;	/* the main thread's */

	int in_fd;
	int writer_bell;
	GAsyncQueue *outgoing;	/* of GBytes; an empty one is the end */
	int stdin_allowed;	/* atomic */

	struct outlet out, err;
	GThread *err_reader;
	int exit_bell, news_bell;
	GAsyncQueue *lines;	/* an empty one says that ssh has ended */

	GMutex text_lock;
	GString *text;
};

struct shell *shell_new(void);
void shell_put(struct shell *shell);

/* Once ssh runs, and its pid and descriptors are in @shell. */
void pumps_start(struct shell *shell);

#endif
