// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: clocks MILLISECONDS
 * Writes its vDSO to stdout, then spends that much CPU time calling into it.
 */
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "burn.h"
#include "must.h"

#define Elf_Native_Ehdr ElfW(Ehdr)

static void write_vdso(void)
{
	const Elf_Native_Ehdr *elf = (void *)getauxval(AT_SYSINFO_EHDR);

	must(fwrite(elf, elf->e_shoff + elf->e_shnum * elf->e_shentsize, 1, stdout), "write");
}

int main(int argc, char **argv)
{
	struct timespec now;
	long end;

	if (argc != 2)
		errx(2, "for how long?");
	write_vdso();

	end = cpu_time_ms() + atol(argv[1]);
	while (cpu_time_ms() < end) {
		/* These stay in the vDSO whatever the clock source. */
		for (int i = 0; i < 10000; i++) {
			clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
			time(NULL);
		}
	}
	return 0;
}
