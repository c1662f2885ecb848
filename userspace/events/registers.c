// SPDX-License-Identifier: GPL-2.0
#include "events/registers.h"

static const struct registers machines[] = {
	/* The kernel refuses DS, ES, FS and GS. */
	{ "x86_64", 0xff0fff, 0x180, 0,
	  "AX BX CX DX SI DI BP SP IP FLAGS CS SS - - - - R8 R9 R10 R11 R12 R13 R14 R15" },
	/* A leaf function's caller is only in the link register. */
	{ "aarch64", 0x1ffffffff, 0x180000000, 1ULL << 30,
	  "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 x29 lr sp pc" },
};

const struct registers *registers_of(const char *machine)
{
	for (size_t i = 0; i < G_N_ELEMENTS(machines); i++)
		if (!g_strcmp0(machines[i].machine, machine))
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
		return fail(error, ERROR_USAGE, "%s needs an x86_64 or aarch64 target; remove it",
			    option);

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
