// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: hog fifo|rr PRIORITY, or hog deadline
 * A real-time task that never sleeps and never ends, in hog_loop.
 */
#include <err.h>
#include <linux/sched.h>
#include <linux/sched/types.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "burn.h"

DEFINE_BURNER(hog_loop)

int main(int argc, char **argv)
{
	struct sched_attr attr = { .size = sizeof(attr), .sched_policy = SCHED_DEADLINE };

	if (argc > 2) {
		attr.sched_policy = strcmp(argv[1], "rr") ? SCHED_FIFO : SCHED_RR;
		attr.sched_priority = atoi(argv[2]);
	} else {
		attr.sched_deadline = 1000000000;
		attr.sched_runtime = 890000000;
	}
	if (syscall(SYS_sched_setattr, 0, &attr, 0))
		err(1, "sched_setattr");
	puts("ready");
	fflush(stdout);
	for (;;)
		hog_loop();
}
