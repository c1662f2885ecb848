// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: loader MEGABYTES MODULE PARAMETERS [reaped]
 * Loads a module from a process with that much in its heap, says "ready", and stays.
 * With "reaped", that process then ends as a victim of the OOM killer does.
 */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "must.h"

/* On one CPU and at a higher priority, so that the victim cannot exit before it is reaped. */
static void reap(pid_t victim)
{
	const struct sched_param first = { 1 };
	long pidfd = syscall(SYS_pidfd_open, victim, 0);
	cpu_set_t cpu = {};
	int status;

	CPU_SET(0, &cpu);
	must(waitpid(victim, &status, WUNTRACED) == victim && WIFSTOPPED(status), "waitpid");
	must(!sched_setaffinity(victim, sizeof(cpu), &cpu) &&
	     !sched_setaffinity(0, sizeof(cpu), &cpu) &&
	     !sched_setscheduler(0, SCHED_FIFO, &first), "scheduling");
	must(!kill(victim, SIGKILL) && !syscall(SYS_process_mrelease, pidfd, 0), "reaping");
	waitpid(victim, NULL, 0);
}

int main(int argc, char **argv)
{
	pid_t victim = argc > 4 ? fork() : 0;
	size_t size;
	char *heap;

	if (argc < 4)
		errx(2, "usage: loader MEGABYTES MODULE PARAMETERS [reaped]");
	if (victim) {
		reap(victim);
		return 0;
	}

	size = atol(argv[1]) << 20;
	heap = malloc(size);
	must(heap, "malloc");
	explicit_bzero(heap, size);

	must(!syscall(SYS_finit_module, open(argv[2], O_RDONLY), argv[3], 0), argv[2]);
	announce("ready");
	raise(SIGSTOP);
	free(heap);
	return 0;
}
