// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: idlers PROCESSES THREADS MAPS
 * That many idle processes, each with that many threads and further executable
 * maps.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "must.h"

static void *idle(void *arg)
{
	for (;;)
		pause();
	return arg;
}

static void start_threads(long count)
{
	while (--count > 0)
		start_thread(idle, NULL);
}

int main(int argc, char **argv)
{
	int fd = open("/proc/self/exe", O_RDONLY);
	int done[2];
	char byte = 0;

	if (argc != 4)
		errx(2, "usage: idlers PROCESSES THREADS MAPS");
	must(!pipe(done), "pipe");

	/* Maps of the same page never merge. */
	for (long i = atol(argv[3]); i > 0; i--)
		must(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) != MAP_FAILED,
		     "mmap");

	for (long i = atol(argv[1]); i > 1; i--) {
		pid_t child = fork();

		must(child >= 0, "fork");
		if (!child) {
			start_threads(atol(argv[2]));
			must(write(done[1], &byte, 1) == 1, "write");
			idle(NULL);
		}
		must(read(done[0], &byte, 1) == 1, "read");
	}
	start_threads(atol(argv[2]));
	announce("ready");
	idle(NULL);
}
