// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: brood THREADS [stay]
 * Starts that many idle threads as fast as it can, says "ready", and ends unless it is to stay.
 */
#include <stdlib.h>
#include <unistd.h>

#include "must.h"

static void *idle(void *arg)
{
	for (;;)
		pause();
	return arg;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: brood THREADS [stay]");
	for (long i = atol(argv[1]); i > 0; i--)
		start_thread(idle, NULL);
	announce("ready");
	return argc > 2 && idle(NULL);
}
