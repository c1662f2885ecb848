// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: plugin FILE OFFSET
 * Copies FILE into a memfd, and says "ready". After a line on stdin, it maps
 * that, and calls the function at OFFSET for ever.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "must.h"

int main(int argc, char **argv)
{
	int fd = memfd_create("plugin", 0);
	ssize_t size;
	char *code;

	if (argc != 3)
		errx(2, "which function?");
	size = sendfile(fd, open(argv[1], O_RDONLY), NULL, 1 << 30);
	must(size > 0, argv[1]);
	announce("ready");
	getchar();

	code = mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	must(code != MAP_FAILED, "mmap");
	for (;;)
		((void (*)(void))(code + strtol(argv[2], NULL, 0)))();
}
