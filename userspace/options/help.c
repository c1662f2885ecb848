// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "options/table.h"

#define NAME_WIDTH	27

static void print_option(const struct option_spec *spec)
{
	g_autoptr(GString) names = g_string_new(NULL);

	if (spec->letter)
		g_string_append_printf(names, "-%c%s", spec->letter, spec->name ? ", " : "");
	if (spec->name)
		g_string_append_printf(names, "--%s", spec->name);
	if (spec->value)
		g_string_append_printf(names, "%s%s", *spec->value == '[' ? "" : " ", spec->value);
	printf("  %-*s %s\n", NAME_WIDTH, names->str, spec->help);
}

static void print_commands(void)
{
	for (size_t i = COMMAND_NONE + 1; i < G_N_ELEMENTS(command_specs); i++)
		printf("  %-9s %s\n", command_specs[i].name, command_specs[i].summary);
	putchar('\n');
}

void options_print_help(enum command command, bool with_rare)
{
	const struct command_spec *about = &command_specs[command];
	unsigned int hidden = 0;

	printf("Usage: perfnet %s\n%s.\n\n", about->usage, about->summary);
	if (command == COMMAND_NONE)
		print_commands();

	for (const struct option_spec *spec = option_specs; spec->set; spec++) {
		if (!spec->help || !(spec->where & FOR(command)))
			continue;
		if (spec->where & RARE && !with_rare)
			hidden++;
		else
			print_option(spec);
	}
	if (hidden)
		printf("  %-*s these and %u more\n", NAME_WIDTH, "--help-all", hidden);

	if (FOR(command) & FOR_PRESETS)
		puts("  'perfnet record --help' lists the options that may follow record.");
	if (command == COMMAND_NONE) {
		printf("  %-*s %s\n", NAME_WIDTH, "-h, --help", "after a command: its options");
		printf("  %-*s %s\n", NAME_WIDTH, "--version", "print the version");
	}
	printf("\nExample: %s\n", about->example);
}
