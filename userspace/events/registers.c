// SPDX-License-Identifier: GPL-2.0
#include "events/registers.h"
#include "util/machine.h"

static const struct registers machines[] = {
	/* The kernel refuses DS, ES, FS and GS. */
	{ "x86_64", 0xff0fff, 0x180, 0,
	  "AX BX CX DX SI DI BP SP IP FLAGS CS SS - - - - R8 R9 R10 R11 R12 R13 R14 R15" },
	/* A leaf function's caller is only in the link register. */
	{ "aarch64", 0x1ffffffff, 0x180000000, 1ULL << 30,
	  "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 x29 lr sp pc" },
	{ "arm", 0xffff, 0xa000, 0, "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 fp ip sp lr pc" },
	{ "riscv64", 0xffffffff, 0x5, 0,
	  "pc ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6" },
};

const struct registers *registers_of(const char *machine)
{
	for (size_t i = 0; i < G_N_ELEMENTS(machines); i++)
		if (machine_is(machine, machines[i].machine))
			return &machines[i];
	return NULL;
}

static bool refuse_name(char **names, const char *option, const char *name, GError **error)
{
	g_autoptr(GString) all = g_string_new("available registers:");

	for (; *names; names++)
		if (**names != '-')
			g_string_append_printf(all, " %s", *names);
	if (g_str_equal(name, "?"))
		return fail(error, ERROR_USAGE, "%s", all->str);
	return fail(error, ERROR_USAGE, "%s: unknown register '%s'; %s", option, name, all->str);
}

bool registers_parse(const struct registers *registers, const char *option, const char *list,
		     uint64_t *mask, GError **error)
{
	g_auto(GStrv) names = g_strsplit(registers ? registers->names : "", " ", -1);
	g_auto(GStrv) wanted = g_strsplit(list, ",", -1);

	if (!registers)
		return fail(error, ERROR_USAGE,
			    "%s: perfnet does not know this machine's registers; remove it", option);

	*mask = *wanted ? 0 : registers->all;
	for (char **name = wanted; *name; name++) {
		unsigned int bit = 0;

		while (names[bit] && g_ascii_strcasecmp(names[bit], *name))
			bit++;
		if (!names[bit] || **name == '-')
			return refuse_name(names, option, *name, error);
		*mask |= 1ULL << bit;
	}
	return true;
}
