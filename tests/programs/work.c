// SPDX-License-Identifier: GPL-2.0
/* A fixed amount of work, 100 times WORK steps, and EXTRA_PERCENT more in another function. */
#ifndef WORK
#define WORK		1000000
#define EXTRA_PERCENT	0
#endif

static inline __attribute((always_inline)) void take_steps(long steps)
{
	for (long i = 0; i < steps; i++)
		__asm__ volatile("");
}

static __attribute((noinline)) void usual_work(void)
{
	take_steps(100L * WORK);
}

static __attribute((noinline)) void extra_work(void)
{
	take_steps((long)EXTRA_PERCENT * WORK);
}

int main(void)
{
	usual_work();
	extra_work();
	return 0;
}
