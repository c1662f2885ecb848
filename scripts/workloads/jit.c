// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: jit NAME
 * Runs generated x86-64 code for ever, and calls it NAME in /tmp/perf-PID.map.
 */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "must.h"

/* 1: inc %rax; jmp 1b */
static const unsigned char loop[] = { 0x48, 0xff, 0xc0, 0xeb, 0xfb };

int main(int argc, char **argv)
{
	void *code = mmap(NULL, sizeof(loop), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];
	FILE *map;

	if (argc != 2)
		errx(2, "by what name?");
	must(code != MAP_FAILED, "mmap");
	memcpy(code, loop, sizeof(loop));

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	must(map, path);
	fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof(loop), argv[1]);
	fclose(map);

	announce("ready");
	((void (*)(void))code)();
	return 1;
}
