// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: spin [MILLISECONDS]
 * Burns that much CPU time, or for ever, in main > spin_outer > SPIN_LOOP.
 * Variants differ in the name of the loop.
 */
#include <stdlib.h>

#include "burn.h"
#include "must.h"

#ifndef SPIN_LOOP
#define SPIN_LOOP spin_loop
#endif

DEFINE_BURNER(SPIN_LOOP)

static NOT_INLINED void spin_outer(long ms)
{
	while (!ms || cpu_time_ms() < ms)
		SPIN_LOOP();
}

int main(int argc, char **argv)
{
	announce("ready");
	spin_outer(argc > 1 ? cpu_time_ms() + atol(argv[1]) : 0);
	return 0;
}
