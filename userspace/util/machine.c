// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <perfnet/unwind.h>

#include "util/machine.h"

static const struct machine machines[] = {
	{ "x86_64", "x86_64", 8, EM_X86_64, PERFNET_ABI_X86_64, PERFNET_ABI_I386, 8, "$arg1",
	  "x86_64-linux-gnu", "i386-linux-gnu" },
	{ "aarch64", "aarch64", 8, EM_AARCH64, PERFNET_ABI_ARM64, PERFNET_ABI_ARM, 32, "$arg1",
	  "aarch64-linux-gnu", "arm-linux-gnueabihf" },
	{ "arm", "arm*", 4, EM_ARM, -1, PERFNET_ABI_ARM, 15, "%r0",
	  "arm-linux-gnueabihf", "arm-linux-gnueabi" },
	{ "riscv64", "riscv64", 8, EM_RISCV, PERFNET_ABI_RISCV64, -1, 0, "%a0",
	  "riscv64-linux-gnu", "" },
	/* The mini recorder may run on others. */
	{ "", "i?86", 4, EM_386, -1, -1, 0, "$arg1", "i386-linux-gnu", "" },
	{ "", "*", 8, 0, -1, -1, 0, "$arg1", "", "" },
};

const struct machine *machine_of(const char *name)
{
	const struct machine *machine = machines;

	while (!g_pattern_match_simple(machine->pattern, name ?: ""))
		machine++;
	return machine;
}
