// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: ramp RATE STEP_MS RESULT
 * Calls lseek RATE times a second on each CPU, spinning between calls, and a
 * quarter faster with each step, until the CPUs fall behind. RESULT gets the
 * number of calls in each step.
 */
#include <stdatomic.h>

#include "load.h"

#define MOST_STEPS	64

/* Calls between two looks at the clock, which can be slow to read. */
#define BATCH		8

static long long first_rate, step_ns;
static atomic_llong start, made[MOST_STEPS];
static atomic_int last_step = MOST_STEPS - 1;

static long long run_step(int step, long long rate)
{
	long long time, begin = start + step * step_ns, count = 0;

	while ((time = now() - begin) < step_ns) {
		if (count * NS_PER_S >= time * rate)
			continue;
		for (int i = 0; i < BATCH; i++)
			lseek(-1, TAG + step, SEEK_SET);
		count += BATCH;
	}
	return count;
}

static void climb(void)
{
	long long rate = first_rate, unset = 0;
	int behind = 0;

	atomic_compare_exchange_strong(&start, &unset, now());
	for (int step = 0; step <= last_step; step++, rate += rate / 4) {
		long long count = run_step(step, rate);

		made[step] += count;

		/* Once may be a hiccup. */
		behind = count * NS_PER_S < rate * step_ns * 9 / 10 ? behind + 1 : 0;
		if (behind == 2)
			last_step = step;
	}
}

int main(int argc, char **argv)
{
	FILE *result;

	if (argc != 4)
		errx(2, "usage: ramp RATE STEP_MS RESULT");
	first_rate = atol(argv[1]);
	step_ns = atol(argv[2]) * (NS_PER_S / 1000);
	on_each_cpu(climb);

	result = fopen(argv[3], "w");
	must(result, argv[3]);
	for (int step = 0; step <= last_step; step++)
		fprintf(result, "%lld\n", (long long)made[step]);
	must(!fclose(result), argv[3]);
	return 0;
}
