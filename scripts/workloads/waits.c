// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: waits ROUNDS [DISK]
 * Works and waits by turns, each way in a function of its own. Then it prints, by its own
 * clocks, the nanoseconds that it was off the CPU in each, on the CPU in all, and alive.
 * With 0 rounds it says "ready", and waits for ever in two threads.
 */
#include <fcntl.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#include "burn.h"
#include "must.h"

static sem_t asked, answered;
static int ends[2], disk = -1;
static long long on_cpu;

DEFINE_BURNER(burn)

static long long read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static NOT_INLINED void work(void)
{
	for (long end = cpu_time_ms() + 20; cpu_time_ms() < end;)
		burn();
}

static NOT_INLINED void in_sleep(void)
{
	must(!usleep(40000), "usleep");
}

static NOT_INLINED void in_futex(void)
{
	must(!sem_wait(&answered), "sem_wait");
}

static NOT_INLINED void in_pipe(void)
{
	char byte;

	must(read(ends[0], &byte, 1) == 1, "read");
}

static NOT_INLINED void in_disk(void)
{
	static char block[4096] __attribute((aligned(4096)));

	must(disk < 0 || pread(disk, block, sizeof(block), 0) > 0, "pread");
}

static void *answer(void *unused)
{
	for (;;) {
		sem_wait(&asked);
		usleep(30000);
		sem_post(&answered);
		usleep(20000);
		must(write(ends[1], "", 1) == 1, "write");
	}
	return unused;
}

/* Returns the time that @step was off the CPU. */
static long long timed(void (*step)(void))
{
	long long wall = read_clock(CLOCK_MONOTONIC), cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);

	step();
	cpu = read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu;
	on_cpu += cpu;
	return read_clock(CLOCK_MONOTONIC) - wall - cpu;
}

int main(int argc, char **argv)
{
	long long start = read_clock(CLOCK_MONOTONIC), off[4] = {};

	must(argc > 1 && !pipe(ends), "usage: waits ROUNDS [DISK]");
	disk = argc > 2 ? open(argv[2], O_RDONLY | O_DIRECT) : -1;
	must(argc == 2 || disk >= 0, "open");
	start_thread(answer, NULL);
	if (!atol(argv[1])) {
		announce("ready");
		in_pipe();
	}

	for (long round = atol(argv[1]); round; round--) {
		timed(work);
		off[0] += timed(in_sleep);
		sem_post(&asked);
		off[1] += timed(in_futex);
		off[2] += timed(in_pipe);
		off[3] += timed(in_disk);
	}
	printf("tid=%d in_sleep=%lld in_futex=%lld in_pipe=%lld in_disk=%lld on_cpu=%lld alive=%lld\n",
	       getpid(), off[0], off[1], off[2], off[3], on_cpu,
	       read_clock(CLOCK_MONOTONIC) - start);
	return 0;
}
