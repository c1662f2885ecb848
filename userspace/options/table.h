/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An option is a field of struct options and a row of option_specs. The rows drive parsing,
 * --help, defaults, freeing, and the merging of a target's options into the host's.
 */
#ifndef PERFNET_OPTIONS_TABLE_H
#define PERFNET_OPTIONS_TABLE_H

#include "options/options.h"

/* Where an option may stand. FOR(COMMAND_NONE) is before the command's name. */
#define FOR(command)	(1U << (command))
#define FOR_RECORDING	(FOR(COMMAND_RECEIVE) | FOR(COMMAND_RECORD) | FOR(COMMAND_TRACE))
#define FOR_REMOTE	(FOR(COMMAND_RECORD) | FOR(COMMAND_STAT) | FOR(COMMAND_TRACE) | \
			 FOR(COMMAND_TOP) | FOR(COMMAND_LIST) | FOR(COMMAND_STATUS))
#define FOR_PRESETS	(FOR(COMMAND_SCHED) | FOR(COMMAND_LOCK) | FOR(COMMAND_KMEM) | \
			 FOR(COMMAND_TIMECHART))
#define FOR_TARGET	(1U << 24)	/* also in the module's record= */
#define BY_RULE		(1U << 25)	/* tied to other options, so merge.c has a rule for it */
#define ONCE		(1U << 26)	/* a second value is refused */
#define LAST_WINS	(1U << 27)	/* a second value replaces the first, with a warning */
#define RARE		(1U << 28)	/* only --help-all shows it */

/* Says how a field is freed and compared. */
enum field_type {
	FIELD_OTHER,
	FIELD_TEXT,	/* char * */
	FIELD_IDS,	/* GArray * of uint32_t, never NULL */
};

struct option_spec;

/* On failure, @error says only what was expected; the caller names the option. */
typedef bool option_setter(struct options *options, const struct option_spec *spec,
			   const char *value, GError **error);

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that --help shows */
struct option_spec {
	char letter;
	const char *name;
	const char *value;	/* its name in --help; NULL for none, "[=..." if optional */
	unsigned int where;
	const char *help;	/* NULL for a second spelling */
	option_setter *set;
	size_t offset, size;	/* of its field in struct options */
	enum field_type type;
	const char *initial;	/* the default as a user would type it; NULL for zero */
	uint64_t constant;	/* for a setter that several rows share */
};

static inline void *option_field(struct options *options, const struct option_spec *spec)
{
	return (char *)options + spec->offset;
}

struct command_spec {
	const char *name;
	const char *usage;
	const char *summary;
	const char *example;
};

/* The table ends with a row that has no setter. */
extern const struct option_spec option_specs[];

/* Indexed by enum command. */
extern const struct command_spec command_specs[NR_COMMANDS];

/* If @option, with its dashes, is one of perf's @command that perfnet lacks: why. Else NULL. */
const char *option_why_unsupported(enum command command, const char *option);

void options_print_help(enum command command, bool with_rare);

#endif
