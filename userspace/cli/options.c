// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "cli/options_table.h"
#include "events/nearest.h"
#include "util/message.h"

#define DEFAULT_RESUME_TIMEOUT	60

struct scanner {
	struct options *options;
	char **words;		/* those still to be read */
	bool from_target;
	bool answered;		/* --help or --version was printed */
};

static void event_option_free(void *data)
{
	struct event_option *event = data;

	g_free(event->text);
	g_free(event->filter);
	g_free(event);
}

static struct options *options_new(void)
{
	struct options *options = g_new0(struct options, 1);

	options->resume_timeout = DEFAULT_RESUME_TIMEOUT;
	options->repeat = 1;
	options->events = g_ptr_array_new_with_free_func(event_option_free);
	options->cpus = g_array_new(false, false, sizeof(uint32_t));
	options->pids = g_array_new(false, false, sizeof(uint32_t));
	options->tids = g_array_new(false, false, sizeof(uint32_t));
	return options;
}

void options_free(struct options *options)
{
	if (!options)
		return;

	g_strfreev(options->args);
	g_free(options->remote);
	g_strfreev(options->ssh);
	g_free(options->module);
	g_free(options->mini);
	g_free(options->listen);
	g_free(options->keyfile);
	g_free(options->output);
	g_ptr_array_unref(options->events);
	g_free(options->cgroups);
	g_array_unref(options->cpus);
	g_array_unref(options->pids);
	g_array_unref(options->tids);
	g_free(options->symfs);
	g_free(options->switch_event);
	g_free(options->serve);
	g_free(options->separator);
	g_free(options);
}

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

	hint = nearest_hint(option, names, "--help lists the options");
	return fail(error, ERROR_USAGE, "unknown option %s; %s", option, hint);
}

static bool refuse_option(const struct scanner *scanner, const char *option, GError **error)
{
	enum command command = scanner->options->command;
	const char *name = command_specs[command].name;

	if (option_is_perfs(command, option))
		return fail(error, ERROR_USAGE,
			    "perf's option %s is not supported; 'perfnet %s --help' lists what is",
			    option, name);
	if (!find_option(option, ~0U))
		return refuse_unknown(command, option, error);
	if (scanner->from_target)
		return fail(error, ERROR_USAGE,
			    "a target may only choose events and sampling; give %s on the host",
			    option);
	if (command == COMMAND_NONE)
		return fail(error, ERROR_USAGE, "%s belongs to a command; put it after that name",
			    option);
	return fail(error, ERROR_USAGE, "%s does not go with %s; see 'perfnet %s --help'", option,
		    name, name);
}

static bool answer_question(struct scanner *scanner, const char *option)
{
	if (scanner->from_target)
		return false;

	if (g_str_equal(option, "--help") || g_str_equal(option, "-h"))
		options_print_help(scanner->options->command);
	else if (g_str_equal(option, "--version"))
		puts("perfnet " PERFNET_VERSION);
	else
		return false;

	scanner->answered = true;
	return true;
}

static const struct option_spec *look_up(const struct scanner *scanner, const char *option,
					 GError **error)
{
	unsigned int where = scanner->from_target ? FOR_TARGET : FOR(scanner->options->command);
	const struct option_spec *spec = find_option(option, where);

	if (!spec)
		refuse_option(scanner, option, error);
	return spec;
}

/* @value is what was joined to the option, or NULL. */
static bool apply(struct scanner *scanner, const struct option_spec *spec, const char *option,
		  const char *value, GError **error)
{
	if (!spec->value && value)
		return fail(error, ERROR_USAGE, "%s takes no value; remove '=%s'", option, value);

	if (spec->value && *spec->value != '[' && !value) {
		if (!*scanner->words)
			return fail(error, ERROR_USAGE, "%s needs a value, as in '%s %s'", option,
				    option, spec->value);
		value = *scanner->words++;
	}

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
	const struct option_spec *spec = look_up(scanner, option, error);

	return spec && apply(scanner, spec, option, equals ? equals + 1 : NULL, error);
}

static bool scan_letters(struct scanner *scanner, const char *word, GError **error)
{
	for (const char *letter = word + 1; *letter; letter++) {
		const char option[] = { '-', *letter, '\0' };
		const struct option_spec *spec = look_up(scanner, option, error);

		if (!spec)
			return false;
		if (spec->value)
			return apply(scanner, spec, option, letter[1] ? letter + 1 : NULL, error);
		if (!apply(scanner, spec, option, NULL, error))
			return false;
	}
	return true;
}

/* Reads up to the first word that is no option, or past a "--". */
static bool scan_options(struct scanner *scanner, GError **error)
{
	while (*scanner->words && scanner->words[0][0] == '-' && scanner->words[0][1]) {
		const char *word = *scanner->words++;

		if (g_str_equal(word, "--") || answer_question(scanner, word))
			break;
		if (!(word[1] == '-' ? scan_long : scan_letters)(scanner, word, error))
			return false;
	}
	return true;
}

static bool scan_command(struct scanner *scanner, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	const char *word = *scanner->words;
	g_autofree char *hint = NULL;

	if (!word)
		return fail(error, ERROR_USAGE, "no command given; 'perfnet --help' lists them");

	for (size_t i = COMMAND_NONE + 1; i < G_N_ELEMENTS(command_specs); i++) {
		if (g_str_equal(word, command_specs[i].name)) {
			scanner->options->command = i;
			scanner->words++;
			return true;
		}
		g_ptr_array_add(names, (void *)command_specs[i].name);
	}
	hint = nearest_hint(word, names, "'perfnet --help' lists the commands");
	return fail(error, ERROR_USAGE, "unknown command '%s'; %s", word, hint);
}

static bool forbid(bool wrong, const char *sentence, GError **error)
{
	return !wrong || fail(error, ERROR_USAGE, "%s", sentence);
}

static bool check_arguments(const struct options *options, GError **error)
{
	const struct command_spec *command = &command_specs[options->command];
	bool is_remote = FOR(options->command) & FOR_REMOTE;
	unsigned int count = g_strv_length(options->args);

	if (is_remote && !options->remote)
		return fail(error, ERROR_USAGE, "%s needs a target; name it with --remote HOST",
			    command->name);
	if (!is_remote && options->remote)
		return fail(error, ERROR_USAGE, "%s calls no target; remove --remote%s",
			    command->name,
			    options->command == COMMAND_RECEIVE ? ", or use record" : "");

	switch (options->command) {
	case COMMAND_RECEIVE:
		return forbid(count, "receive runs no command; use --duration, or --remote record",
			      error);
	case COMMAND_STATUS:
		return forbid(count, "status takes no arguments; remove them", error);
	case COMMAND_KEYGEN:
	case COMMAND_REPAIR:
		return count == 1 || fail(error, ERROR_USAGE, "%s takes one file, as in '%s'",
					  command->name, command->example);
	default:
		return true;
	}
}

static bool check_ssh(const struct options *options, GError **error)
{
	if (options_use_ssh(options))
		return true;
	return forbid(options->ssh || options->tunnel || options->module || options->mini,
		      "--ssh, --tunnel, --module and --mini need ssh; give --remote USER@HOST",
		      error);
}

static bool has_tasks(const struct options *options)
{
	return options->pids->len || options->tids->len;
}

static bool has_scope(const struct options *options)
{
	return has_tasks(options) || options->all_cpus || options->cpus->len;
}

static bool has_rate(const struct options *options)
{
	return options->freq || options->freq_max || options->period;
}

static bool check_sampling(const struct options *options, GError **error)
{
	return forbid(options->period && (options->freq || options->freq_max),
		      "-F and -c both set the sampling rate; give one of them", error) &&
	       forbid(options->pids->len && options->tids->len,
		      "-p and -t cannot be mixed; give one of them", error) &&
	       forbid(options->cgroups && has_tasks(options),
		      "-G works on the whole system; remove -p or -t", error) &&
	       forbid(options->callgraph == CALLGRAPH_LBR && options->branch_type,
		      "--call-graph lbr needs the branch stack for itself; remove -b or -j", error);
}

static bool check_output(const struct options *options, GError **error)
{
	bool many_files = options->switch_signal || options->switch_bytes ||
			  options->switch_seconds || options->overwrite;

	return forbid(options->serve && options->output,
		      "--serve names the files itself; remove -o", error) &&
	       forbid(options->serve && options->trace,
		      "--serve writes files and --trace a log; give one of them", error) &&
	       forbid(options->trace && (many_files || options->max_size),
		      "--trace writes no perf.data; remove the options for such files", error) &&
	       forbid(many_files && !g_strcmp0(options->output, "-"),
		      "--switch-output and --overwrite write files; give -o a name", error) &&
	       forbid(options->switch_max_files && !many_files,
		      "--switch-max-files needs several files; add --switch-output", error) &&
	       forbid(options->json && options->command == COMMAND_RECEIVE && !options->trace,
		      "--json is for the live log; add --trace", error) &&
	       forbid(options->json && options->separator,
		      "-x and -j both set the format; give one of them", error) &&
	       forbid(options->repeat > 1 && !*options->args && options->duration == 0,
		      "-r needs runs that end; give a command or --duration", error);
}

/* What one option means for others, as in perf. */
static void imply(struct options *options)
{
	if (has_tasks(options) && (options->all_cpus || options->cpus->len)) {
		message_warn("-p and -t override -a and -C");
		options->all_cpus = false;
		g_array_set_size(options->cpus, 0);
	}
	options->no_inherit |= options->tids->len && options->command != COMMAND_STAT;
	options->switch_signal |= !!options->switch_event;
	options->trace |= options->command == COMMAND_TRACE;
	options->no_delay |= options->trace;
}

static bool scan_command_line(struct scanner *scanner, GError **error)
{
	struct options *options = scanner->options;
	const char *keyfile = g_getenv("PERFNET_KEYFILE");

	if (!scan_options(scanner, error))
		return false;
	if (!scanner->answered && !(scan_command(scanner, error) && scan_options(scanner, error)))
		return false;

	options->args = g_strdupv(scanner->words);
	if (scanner->answered) {
		options->command = COMMAND_NONE;
		return true;
	}

	if (!options->keyfile && keyfile && *keyfile)
		options->keyfile = g_strdup(keyfile);
	imply(options);
	return check_arguments(options, error) && check_ssh(options, error) &&
	       check_sampling(options, error) && check_output(options, error);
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

/* A module parameter that stands for one option. Writes to sysfs leave a newline. */
static bool scan_parameter(struct scanner *scanner, const char *parameter, const char *option,
			   const char *text, GError **error)
{
	g_autofree char *value = g_strstrip(g_strdup(text));

	return !*value || apply(scanner, find_option(option, FOR_TARGET), parameter, value, error);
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

static bool scan_target(struct options *theirs, const struct target_options *target,
			GError **error)
{
	struct scanner scanner = { .options = theirs, .from_target = true };

	return scan_parameter(&scanner, "events=", "-e", target->events, error) &&
	       scan_parameter(&scanner, "freq=", "-F", target->freq, error) &&
	       scan_parameter(&scanner, "callgraph=", "--call-graph", target->callgraph, error) &&
	       scan_record_parameter(&scanner, target->record, error) &&
	       check_sampling(theirs, error);
}

static void take_array(GArray *ours, const GArray *theirs)
{
	g_array_append_vals(ours, theirs->data, theirs->len);
}

static void merge_selection(struct options *ours, struct options *theirs)
{
	/* A list of cgroups goes by position, so it is void without its events. */
	bool cgroups_fit = theirs->cgroups && (!ours->events->len || !strchr(theirs->cgroups, ','));

	if (!has_scope(ours) && !(ours->cgroups && has_tasks(theirs))) {
		ours->all_cpus = theirs->all_cpus;
		take_array(ours->cpus, theirs->cpus);
		take_array(ours->pids, theirs->pids);
		take_array(ours->tids, theirs->tids);
	}
	if (!ours->cgroups && !has_tasks(ours) && cgroups_fit)
		ours->cgroups = g_steal_pointer(&theirs->cgroups);
	if (!ours->events->len)
		g_ptr_array_extend_and_steal(ours->events, g_ptr_array_ref(theirs->events));
	ours->no_inherit |= theirs->no_inherit;
	ours->no_markers |= theirs->no_markers;
}

static void merge_sampling(struct options *ours, const struct options *theirs)
{
	if (!has_rate(ours)) {
		ours->freq = theirs->freq;
		ours->freq_max = theirs->freq_max;
		ours->period = theirs->period;
	}
	if (!ours->callgraph && !(ours->branch_type && theirs->callgraph == CALLGRAPH_LBR)) {
		ours->callgraph = theirs->callgraph;
		ours->stack_size = theirs->stack_size;
		ours->max_stack = theirs->max_stack;
	}
	if (!ours->branch_type && ours->callgraph != CALLGRAPH_LBR)
		ours->branch_type = theirs->branch_type;
	if (!ours->use_clockid) {
		ours->use_clockid = theirs->use_clockid;
		ours->clockid = theirs->clockid;
	}
	if (!ours->ring_pages && !ours->ring_bytes) {
		ours->ring_pages = theirs->ring_pages;
		ours->ring_bytes = theirs->ring_bytes;
	}
	ours->delay_ms = ours->delay_ms ?: theirs->delay_ms;
	ours->no_period |= theirs->no_period;
	ours->sample_address |= theirs->sample_address;
	ours->sample_cpu |= theirs->sample_cpu;
	ours->switch_events |= theirs->switch_events;
	ours->no_delay |= theirs->no_delay;
}

bool options_merge_target(struct options *options, const struct target_options *target,
			  GError **error)
{
	struct options *theirs = options_new();
	g_autoptr(GError) refusal = NULL;
	g_autofree char *reason = NULL;

	theirs->command = COMMAND_RECEIVE;
	if (scan_target(theirs, target, &refusal)) {
		merge_selection(options, theirs);
		merge_sampling(options, theirs);
		imply(options);
	}
	options_free(theirs);
	if (!refusal)
		return true;

	reason = escape(refusal->message);
	return fail(error, ERROR_USAGE, "in the target's options: %s", reason);
}
