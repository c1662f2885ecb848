// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: sorter MILLISECONDS
 * Burns that much CPU time below libc: main > sort_all > qsort > compare > weigh.
 */
#include <err.h>
#include <stdlib.h>

#include "burn.h"

DEFINE_BURNER(weigh)

static int compare(const void *a, const void *b)
{
	weigh();
	return *(const int *)a - *(const int *)b;
}

static NOT_INLINED void sort_all(long end)
{
	while (cpu_time_ms() < end) {
		int values[] = { 3, 1, 4, 2 };

		qsort(values, sizeof(values) / sizeof(int), sizeof(int), compare);
	}
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "for how long?");
	sort_all(cpu_time_ms() + atol(argv[1]));
	return 0;
}
