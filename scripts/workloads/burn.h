/* SPDX-License-Identifier: GPL-2.0 */
/* Spending CPU time in a function with a known name. */
#ifndef BURN_H
#define BURN_H

#include <sys/param.h>
#include <time.h>

#define NOT_INLINED __attribute_noinline__

/* The counter is in memory, so the function has a frame to unwind. */
#define DEFINE_BURNER(name)					\
static NOT_INLINED void name(void)				\
{								\
	for (long i = 0; i < 1000000; i++)			\
		asm volatile("" : "+m"(i));			\
}

#define LONGEST_STEP_MS 50

/*
 * CPU time gives the same number of samples however busy the guest is. While
 * the host holds the guest up, that time passes with no sample, so a long step
 * between two calls counts only in part.
 */
static inline long cpu_time_ms(void)
{
	static long clock_ms, counted_ms;
	struct timespec now;
	long step;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	step = now.tv_sec * 1000 + now.tv_nsec / 1000000 - clock_ms;
	clock_ms += step;
	counted_ms += MIN(step, LONGEST_STEP_MS);
	return counted_ms;
}

#endif
