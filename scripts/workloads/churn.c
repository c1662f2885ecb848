// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: churn COPY
 * Creates, renames and execs tasks for ever. A task makes event N only while
 * it is named "tN". After an exec of COPY, which is a copy of this program, it
 * makes an event of STREAM_EXECED under the name that the exec gave it.
 */
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "must.h"
#include "numbered.h"

#define PAUSE_US	2000
#define RENAMERS	4

enum { STREAM_RENAMED, STREAM_BORN, STREAM_FORKED, STREAM_EXECED };

static atomic_uint next_number;

static void rename_and_emit(unsigned int stream)
{
	unsigned int number = next_number++;
	char name[16];

	snprintf(name, sizeof(name), "t%u", number);
	prctl(PR_SET_NAME, name);
	/* The name gets time to be seen, by a walk for one, before it is used. */
	usleep(PAUSE_US);
	emit_numbered(stream, number);
}

static void *renamer(void *arg)
{
	for (;;)
		rename_and_emit(STREAM_RENAMED);
	return arg;
}

static void *newborn(void *arg)
{
	rename_and_emit(STREAM_BORN);
	return arg;
}

static void *breeder(void *arg)
{
	for (;;)
		pthread_join(start_thread(newborn, NULL), NULL);
	return arg;
}

/* An exec by a thread other than the leader also changes its id. */
static void *execer(void *copy)
{
	rename_and_emit(STREAM_FORKED);
	execl(copy, copy, NULL);
	err(1, "exec");
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		emit_numbered(STREAM_EXECED, 0);
		return 0;
	}

	if (!fork()) {
		for (int i = 0; i < RENAMERS; i++)
			start_thread(renamer, NULL);
		breeder(NULL);
	}
	announce("ready");
	for (bool from_leader = true;; from_leader = !from_leader) {
		pid_t child = fork();

		must(child >= 0, "fork");
		if (!child && from_leader)
			execer(argv[1]);
		if (!child)
			pthread_join(start_thread(execer, argv[1]), NULL);
		waitpid(child, NULL, 0);
	}
}
