// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: tardy
 * Sleeps briefly, again and again, at a priority above every recorder's. At
 * SIGTERM it prints how many nanoseconds late it woke at the worst: the longest
 * stretch in which its CPU gave no chance to reschedule.
 */
#include <signal.h>
#include <stdatomic.h>

#include "load.h"

#define NAP_NS	50000

static atomic_int stopped;

static void stop(int number)
{
	stopped = number;
}

/* The clock of a guest that counts instructions jumps when the guest is idle. */
static void *keep_busy(void *arg)
{
	set_policy(SCHED_IDLE, 0);
	for (;;)
		asm volatile("");
	return arg;
}

int main(void)
{
	const struct timespec nap = { .tv_nsec = NAP_NS };
	long long worst = 0;

	signal(SIGTERM, stop);
	start_thread(keep_busy, NULL);
	set_policy(SCHED_FIFO, 90);
	announce("ready");

	while (!stopped) {
		long long late = -now() - NAP_NS;

		nanosleep(&nap, NULL);
		late += now();
		if (late > worst)
			worst = late;
	}
	printf("%lld\n", worst);
	return 0;
}
