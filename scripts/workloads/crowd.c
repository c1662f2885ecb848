// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: crowd THREADS MAPS
 * A process with that many idle threads and executable maps, beside a fork
 * loop. On each SIGUSR1 it maps a page, unmaps it and prints "mapped".
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "must.h"

static void fork_for_ever(void)
{
	for (;;) {
		if (!fork())
			_exit(0);
		wait(NULL);
	}
}

static void *idle(void *arg)
{
	for (;;)
		pause();
	return arg;
}

/* Maps of the same page never merge. */
static void *map_first_page(int fd)
{
	void *page = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);

	must(page != MAP_FAILED, "mmap");
	return page;
}

int main(int argc, char **argv)
{
	int fd = open("/proc/self/exe", O_RDONLY);
	sigset_t wanted;
	int number;

	if (argc != 3)
		errx(2, "usage: crowd THREADS MAPS");
	/* Before the maps, or each fork would copy them all. */
	if (!fork())
		fork_for_ever();

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGUSR1);
	sigprocmask(SIG_BLOCK, &wanted, NULL);
	for (long i = atol(argv[1]); i > 0; i--)
		start_thread(idle, NULL);
	for (long i = atol(argv[2]); i > 0; i--)
		map_first_page(fd);
	announce("ready");

	while (!sigwait(&wanted, &number)) {
		munmap(map_first_page(fd), 1);
		announce("mapped");
	}
	return 1;
}
