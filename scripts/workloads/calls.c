// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: calls N
 * Calls triple() with 0 to N - 1, and each time writes the variable "total":
 * places for probes and breakpoints.
 */
#include <stdlib.h>

#include "burn.h"
#include "must.h"

static long total;

static NOT_INLINED long triple(long number)
{
	long twice = 2 * number;

	asm volatile("nop" : "+r"(twice));
	asm volatile("nop" : "+r"(twice));	/* the probed line */
	__atomic_store_n(&total, twice, __ATOMIC_RELAXED);
	return twice + number;
}

int main(int argc, char **argv)
{
	long sum = 0;

	if (argc != 2)
		errx(2, "how many?");
	for (long i = 0; i < atol(argv[1]); i++)
		sum += triple(i);
	return sum < 0;
}
