// SPDX-License-Identifier: GPL-2.0
/*
 * A library whose frame has WORDS words, each of which looks like a return address. With the
 * table of a build that has fewer, an unwinder finds decoy() as the caller.
 */
#ifndef WORDS
#define WORDS	2
#endif

void decoy(void)
{
	asm volatile("nop; nop; nop; nop");
}

void work(void)
{
	char *frame[WORDS];

	for (int i = 0; i < WORDS; i++)
		frame[i] = (char *)decoy + 2;
	for (long i = 0; i < 1000000; i++)
		asm volatile("" : : "r"(frame) : "memory");
}
