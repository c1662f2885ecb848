// SPDX-License-Identifier: GPL-2.0
/* Reads the words of a command line, or of a target's parameters, by the table. */
#include <stdio.h>

#include "options/rules.h"
#include "options/spelling.h"
#include "options/table.h"
#include "util/message.h"

struct scanner {
	struct options *options;
	char **words;		/* those still to be read */
	bool from_target;
	unsigned int first_look;	/* FOR() a command whose letters win, as with --top */
	bool saw_dashes;	/* the options ended at a "--" */
	bool printed_help;	/* --help or --version was printed */
};

/* @option has its dashes: "-e" or "--event". */
static const struct option_spec *find_option(const char *option, unsigned int where)
{
	for (const struct option_spec *spec = option_specs; spec->set; spec++) {
		if (!(spec->where & where))
			continue;
		if (option[1] == '-' ? !g_strcmp0(spec->name, option + 2) :
				       spec->letter == option[1])
			return spec;
	}
	return NULL;
}

static bool refuse_unknown(enum command command, const char *option, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *hint = NULL;

	for (const struct option_spec *spec = option_specs; spec->set; spec++)
		if (spec->name && (spec->where & FOR(command)))
			g_ptr_array_add(names, g_strconcat("--", spec->name, NULL));

	hint = spelling_hint(option, names, "--help-all lists the options");
	return fail(error, ERROR_USAGE, "unknown option %s; %s", option, hint);
}

static bool refuse_option(const struct scanner *scanner, const char *option, GError **error)
{
	enum command command = scanner->options->command;
	const char *name = command_specs[command].name;
	const char *why = option_why_unsupported(command, option);

	if (why && !find_option(option, FOR(command)))
		return fail(error, ERROR_USAGE, "perf's option %s is not supported; %s", option,
			    why);
	if (!find_option(option, ~0U))
		return refuse_unknown(command, option, error);
	if (scanner->from_target)
		return fail(error, ERROR_USAGE,
			    "a target may only choose events and sampling; give %s on the host",
			    option);
	if (FOR(command) & FOR_PRESETS)
		return fail(error, ERROR_USAGE, "%s belongs to record; put it after '%s record'",
			    option, name);
	if (command == COMMAND_NONE)
		return fail(error, ERROR_USAGE, "%s belongs to a command; put it after that name",
			    option);
	return fail(error, ERROR_USAGE, "%s does not go with %s; see 'perfnet %s --help'", option,
		    name, name);
}

static bool print_help_or_version(struct scanner *scanner, const char *option)
{
	if (scanner->from_target)
		return false;

	if (g_str_equal(option, "--help") || g_str_equal(option, "-h"))
		options_print_help(scanner->options->command, false);
	else if (g_str_equal(option, "--help-all"))
		options_print_help(scanner->options->command, true);
	else if (g_str_equal(option, "--version"))
		puts("perfnet " PERFNET_VERSION);
	else
		return false;

	scanner->printed_help = true;
	return true;
}

static const struct option_spec *look_up_option(const struct scanner *scanner, const char *option,
						GError **error)
{
	unsigned int where = scanner->from_target ? FOR_TARGET : FOR(scanner->options->command);
	const struct option_spec *spec = find_option(option, scanner->first_look) ?:
					 find_option(option, where);

	if (!spec)
		refuse_option(scanner, option, error);
	return spec;
}

static bool note_given(struct options *options, const struct option_spec *spec, const char *option,
		       const char *value, GError **error)
{
	void *field = option_field(options, spec);
	const char *earlier = g_hash_table_lookup(options->given, field);
	bool differs = earlier && g_strcmp0(earlier, value);

	if (differs && spec->where & ONCE)
		return fail(error, ERROR_USAGE, "%s is given twice, as '%s' and '%s'; remove one",
			    option, earlier, value);
	if (differs && spec->where & LAST_WINS)
		message_warn("%s is given twice; '%s' replaces '%s'", option, value, earlier);
	g_hash_table_insert(options->given, field, g_strdup(value));
	return true;
}

/* @value is what was joined to the option, or NULL. */
static bool apply_option(struct scanner *scanner, const struct option_spec *spec,
			 const char *option, const char *value, GError **error)
{
	if (!spec->value && value)
		return fail(error, ERROR_USAGE, "%s takes no value; remove '=%s'", option, value);

	if (spec->value && *spec->value != '[' && !value) {
		if (!*scanner->words)
			return fail(error, ERROR_USAGE, "%s needs a value, as in '%s %s'", option,
				    option, spec->value);
		value = *scanner->words++;
	}

	if (spec->size && !note_given(scanner->options, spec, option, value, error))
		return false;
	if (spec->set(scanner->options, spec, value, error))
		return true;
	if (value)
		g_prefix_error(error, "bad %s '%s': ", option, value);
	else
		g_prefix_error(error, "bad %s: ", option);
	return false;
}

static bool scan_long(struct scanner *scanner, const char *word, GError **error)
{
	g_autofree char *option = g_strndup(word, strcspn(word, "="));
	const char *equals = strchr(word, '=');
	const struct option_spec *spec = look_up_option(scanner, option, error);

	return spec && apply_option(scanner, spec, option, equals ? equals + 1 : NULL, error);
}

static bool scan_letters(struct scanner *scanner, const char *word, GError **error)
{
	for (const char *letter = word + 1; *letter; letter++) {
		const char option[] = { '-', *letter, '\0' };
		const struct option_spec *spec = look_up_option(scanner, option, error);

		if (!spec)
			return false;
		if (spec->value)
			return apply_option(scanner, spec, option, letter[1] ? letter + 1 : NULL,
					    error);
		if (!apply_option(scanner, spec, option, NULL, error))
			return false;
	}
	return true;
}

/* Reads up to the first word that is no option, or past a "--". */
static bool scan_options(struct scanner *scanner, GError **error)
{
	while (*scanner->words && scanner->words[0][0] == '-' && scanner->words[0][1]) {
		const char *word = *scanner->words++;

		scanner->saw_dashes = g_str_equal(word, "--");
		if (scanner->saw_dashes || print_help_or_version(scanner, word))
			break;
		if (!(word[1] == '-' ? scan_long : scan_letters)(scanner, word, error))
			return false;
	}
	return true;
}

static bool scan_command(struct scanner *scanner, GError **error)
{
	static const char *const perfs_readers[] = {
		"annotate", "diff", "evlist", "inject", "report", "script", NULL
	};
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	const char *word = *scanner->words;
	g_autofree char *hint = NULL;

	if (!word)
		return fail(error, ERROR_USAGE, "no command given; 'perfnet --help' lists them");

	for (size_t i = COMMAND_NONE + 1; i < G_N_ELEMENTS(command_specs); i++) {
		if (g_str_equal(word, command_specs[i].name)) {
			scanner->options->command = i;
			scanner->words++;
			scanner->saw_dashes = false;
			if (i == COMMAND_RECEIVE &&
			    g_strv_contains((const char **)scanner->words, "--top"))
				scanner->first_look = FOR(COMMAND_TOP);
			return true;
		}
		g_ptr_array_add(names, (void *)command_specs[i].name);
	}
	if (g_strv_contains(perfs_readers, word))
		return fail(error, ERROR_USAGE,
			    "perfnet writes an ordinary perf.data; run 'perf %s' here to read it",
			    word);
	hint = spelling_hint(word, names, "'perfnet --help' lists the commands");
	return fail(error, ERROR_USAGE, "unknown command '%s'; %s", word, hint);
}

/* As in perf, the word may be cut to "rec". */
static bool take_record(struct scanner *scanner)
{
	const char *word = *scanner->words;

	if (!word || strlen(word) < 3 || !g_str_has_prefix("record", word))
		return false;
	scanner->words++;
	return true;
}

/* Reads the "record" of "stat record", "sched record" and the like, and the options after it. */
static bool scan_subcommand(struct scanner *scanner, GError **error)
{
	struct options *options = scanner->options;
	const char *name = command_specs[options->command].name;

	if (scanner->printed_help)
		return true;
	if (options->command == COMMAND_STAT && !scanner->saw_dashes && take_record(scanner)) {
		options->stat_record = true;
		return scan_options(scanner, error);
	}
	if (!(FOR(options->command) & FOR_PRESETS))
		return true;
	if (!take_record(scanner))
		return fail(error, ERROR_USAGE,
			    "perfnet has only '%s record'; then run 'perf %s%s%s' here to read the file",
			    name, name, *scanner->words ? " " : "", *scanner->words ?: "");

	options->preset = options->command;
	options->command = COMMAND_RECORD;
	scanner->first_look = FOR(options->preset);
	return scan_options(scanner, error);
}

static bool scan_command_line(struct scanner *scanner, GError **error)
{
	struct options *options = scanner->options;
	const char *keyfile = g_getenv("PERFNET_KEYFILE");

	if (!scan_options(scanner, error))
		return false;
	if (!scanner->printed_help &&
	    !(scan_command(scanner, error) && scan_options(scanner, error) &&
	      scan_subcommand(scanner, error)))
		return false;

	options->args = g_strdupv(scanner->words);
	if (scanner->printed_help) {
		options->command = COMMAND_NONE;
		return true;
	}

	if (!options->keyfile && keyfile && *keyfile)
		options->keyfile = g_strdup(keyfile);
	options_imply(options);
	return options_check(options, error);
}

struct options *options_parse(int argc, char **argv, GError **error)
{
	struct scanner scanner = { .options = options_new(), .words = argv + MIN(argc, 1) };

	scanner.options->argv = argv;
	if (scan_command_line(&scanner, error))
		return scanner.options;
	options_free(scanner.options);
	return NULL;
}

/* Reads a module parameter that stands for one option. A write to sysfs leaves a newline. */
static bool scan_parameter(struct scanner *scanner, const char *parameter, const char *option,
			   const char *text, GError **error)
{
	g_autofree char *value = g_strstrip(g_strdup(text));

	return !*value ||
	       apply_option(scanner, find_option(option, FOR_TARGET), parameter, value, error);
}

static bool scan_record_parameter(struct scanner *scanner, const char *text, GError **error)
{
	g_autofree char *line = g_strstrip(g_strdup(text));
	g_auto(GStrv) words = NULL;

	if (!*line)
		return true;
	if (!g_shell_parse_argv(line, NULL, &words, NULL))
		return fail(error, ERROR_USAGE, "cannot split '%s' into words; check its quotes",
			    line);

	scanner->words = words;
	if (!scan_options(scanner, error))
		return false;
	if (*scanner->words)
		return fail(error, ERROR_USAGE, "a target may not name a command; remove '%s'",
			    *scanner->words);
	return true;
}

bool options_scan_target(struct options *theirs, const struct target_options *target,
			 GError **error)
{
	struct scanner scanner = { .options = theirs, .from_target = true };

	return scan_parameter(&scanner, "events=", "-e", target->events, error) &&
	       scan_parameter(&scanner, "freq=", "-F", target->freq, error) &&
	       scan_parameter(&scanner, "callgraph=", "--call-graph", target->callgraph, error) &&
	       scan_record_parameter(&scanner, target->record, error) &&
	       options_check_sampling(theirs, error);
}
