// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: failing N MODULE PARAMETER PARAMETER
 * Loads a module with its Nth allocation failing, and prints how many were left until then.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "must.h"

int main(int argc, char **argv)
{
	int nth = open("/proc/thread-self/fail-nth", O_RDWR);
	char parameters[256], left[32] = "";
	int module;

	if (argc != 5)
		errx(2, "give a number, a module and two parameters");
	module = open(argv[2], O_RDONLY);
	must(nth >= 0 && module >= 0, "open");
	snprintf(parameters, sizeof(parameters), "%s %s", argv[3], argv[4]);

	must(write(nth, argv[1], strlen(argv[1])) > 0, "write");
	syscall(SYS_finit_module, module, parameters, 0);
	must(pread(nth, left, sizeof(left) - 1, 0) > 0 && write(nth, "0", 1) > 0, "fail-nth");
	fputs(left, stdout);
	return 0;
}
