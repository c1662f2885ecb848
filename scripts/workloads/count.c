// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: count [-s STREAM] [-f FIRST] [-g GAP_US] [-m] N
 * Makes N numbered events, with -m each on the next CPU, and prints how often
 * it had to wait meanwhile. With -g it leaves its CPU after each.
 */
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "must.h"
#include "numbered.h"

static long waits(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nvcsw;
}

/* If the guest is held up, a sleep can be over before the task has left its CPU. */
static void leave_cpu(long us)
{
	for (long before = waits(); waits() == before; us *= 2)
		usleep(us);
}

static void move_to(long cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	must(!sched_setaffinity(0, sizeof(set), &set), "sched_setaffinity");
}

int main(int argc, char **argv)
{
	long cpus = sysconf(_SC_NPROCESSORS_CONF);
	long stream = 0, first = 0, gap = 0;
	long end, before;
	bool migrate = false;
	int option;

	while ((option = getopt(argc, argv, "s:f:g:m")) != -1) {
		switch (option) {
		case 's':
			stream = atol(optarg);
			break;
		case 'f':
			first = atol(optarg);
			break;
		case 'g':
			gap = atol(optarg);
			break;
		case 'm':
			migrate = true;
			break;
		default:
			return 2;
		}
	}
	if (optind != argc - 1)
		errx(2, "how many?");

	end = first + atol(argv[optind]);
	before = waits();
	for (long number = first; number < end; number++) {
		if (migrate)
			move_to(number % cpus);
		emit_numbered(stream, number);
		if (gap)
			leave_cpu(gap);
	}
	printf("%ld\n", waits() - before);
	return 0;
}
