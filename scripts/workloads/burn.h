/* SPDX-License-Identifier: GPL-2.0 */
/* Spending CPU time in a function with a known name. */
#ifndef BURN_H
#define BURN_H

#include <time.h>

#define NOT_INLINED __attribute_noinline__

/* The counter is in memory, so the function has a frame to unwind. */
#define DEFINE_BURNER(name)					\
static NOT_INLINED void name(void)				\
{								\
	for (long i = 0; i < 1000000; i++)			\
		asm volatile("" : "+m"(i));			\
}

/* CPU time gives the same number of samples however busy the machine is. */
static inline long cpu_time_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#endif
