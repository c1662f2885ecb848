// SPDX-License-Identifier: GPL-2.0
/*
 * Stands for "perf test -w NAME ARGUMENT...", since a packaged perf has no symbols. It is linked
 * with the workloads in the kernel's source.
 */
#include <string.h>

#include "tests.h"

int main(int argc, const char **argv)
{
	const struct test_workload *all[] = {
		&workload__brstack, &workload__noploop, &workload__thloop, NULL
	};

	for (size_t i = 0; all[i] && argc > 3; i++)
		if (!strcmp(argv[3], all[i]->name))
			return all[i]->func(argc - 4, argv + 4);
	return 2;
}
