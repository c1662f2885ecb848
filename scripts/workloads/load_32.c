// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: load_32 MODULE PARAMETERS
 * insmod, as a 32-bit program.
 */
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "must.h"

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "which module, and how?");
	must(!syscall(SYS_finit_module, open(argv[1], O_RDONLY), argv[2], 0), argv[1]);
	return 0;
}
