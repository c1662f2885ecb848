// SPDX-License-Identifier: GPL-2.0
#include "options/setters.h"
#include "options/value.h"

#define SMALLEST_PAGE	4096
#define MAX_AMOUNT	1e9
#define MAX_COMPRESSION	22

#define SETTER(name)									\
	bool name(struct options *options G_GNUC_UNUSED,				\
		  const struct option_spec *spec G_GNUC_UNUSED,				\
		  const char *value G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)

SETTER(set_flag)
{
	*(bool *)option_field(options, spec) = true;
	return true;
}

SETTER(set_text)
{
	char **text = option_field(options, spec);

	if (!*value)
		return fail(error, ERROR_USAGE, "give a %s that is not empty", spec->value);
	g_free(*text);
	*text = g_strdup(value);
	return true;
}

/* Unlike set_text, this adds to the list when the option is repeated. */
SETTER(set_list)
{
	char **list = option_field(options, spec);
	g_autofree char *old = *list;

	*list = old ? g_strconcat(old, ",", value, NULL) : g_strdup(value);
	return true;
}

SETTER(set_count)
{
	uint64_t number;

	if (!value_range(value, 1, INT32_MAX, &number, error))
		return false;
	*(uint32_t *)option_field(options, spec) = number;
	return true;
}

SETTER(set_number)
{
	uint64_t number;

	if (!value_range(value, 0, INT32_MAX, &number, error))
		return false;
	*(int *)option_field(options, spec) = (int)number;
	return true;
}

/* An option with no value of its own gives "". */
SETTER(set_optional_text)
{
	char **text = option_field(options, spec);

	g_free(*text);
	*text = g_strdup(value ?: "");
	return true;
}

/* For an option that asks for what perfnet always does. */
SETTER(set_nothing)
{
	return true;
}

/* The row's help says why. -q may follow, so the notice is kept for later. */
SETTER(set_ignored)
{
	g_ptr_array_add(options->notices, g_strdup_printf("--%s is %s", spec->name, spec->help));
	return true;
}

static bool parse_amount(const char *value, double *amount)
{
	char *end;

	*amount = g_ascii_strtod(value, &end);
	return end != value && !*end && *amount >= 0 && *amount <= MAX_AMOUNT;
}

SETTER(set_duration)
{
	if (!parse_amount(value, &options->duration) || options->duration == 0)
		return fail(error, ERROR_USAGE, "give seconds above 0, such as 10 or 0.5");
	return true;
}

SETTER(set_resume_timeout)
{
	if (!parse_amount(value, &options->resume_timeout) ||
	    options->resume_timeout * 1000 > PERFNET_MAX_RESUME_MS)
		return fail(error, ERROR_USAGE, "give seconds from 0 to the limit of %d",
			    PERFNET_MAX_RESUME_MS / 1000);
	return true;
}

SETTER(set_refresh)
{
	if (!parse_amount(value, &options->refresh) || options->refresh < 0.1)
		return fail(error, ERROR_USAGE, "give seconds from 0.1 up, such as 1");
	return true;
}

SETTER(set_off_cpu_thresh)
{
	double ms;

	if (!parse_amount(value, &ms))
		return fail(error, ERROR_USAGE, "give milliseconds, such as 10 or 0.5");
	options->off_cpu_thresh = (uint64_t)(ms * 1e6);
	options->off_cpu = true;
	return true;
}

SETTER(set_sort)
{
	return value_sort_keys(value, &options->sort, error);
}

SETTER(set_export)
{
	enum export_format format;

	return value_export_format(value, &format, error) && set_text(options, spec, value, error);
}

SETTER(clear_flag)
{
	*(bool *)option_field(options, spec) = false;
	return true;
}

SETTER(set_quiet)
{
	options->verbosity = -1;
	return true;
}

SETTER(set_verbose)
{
	options->verbosity = MAX(options->verbosity, 0) + 1;
	return true;
}

static void add_event(struct options *options, const char *text, bool is_definition)
{
	struct event_option *event = g_new0(struct event_option, 1);

	event->text = g_strdup(text);
	event->is_definition = is_definition;
	g_ptr_array_add(options->events, event);
}

SETTER(set_event)
{
	add_event(options, value, false);
	return true;
}

SETTER(set_probe)
{
	add_event(options, value, true);
	return true;
}

static struct event_option *last_event(struct options *options, GError **error)
{
	if (options->events->len)
		return options->events->pdata[options->events->len - 1];
	fail(error, ERROR_USAGE, "put it after the -e that names its tracepoints");
	return NULL;
}

SETTER(set_filter)
{
	struct event_option *event = last_event(options, error);
	g_autofree char *old = NULL;

	if (!event)
		return false;
	old = event->filter;
	event->filter = old ? g_strdup_printf("(%s) && (%s)", old, value) : g_strdup(value);
	return true;
}

SETTER(set_exclude_perf)
{
	struct event_option *event = last_event(options, error);

	if (!event)
		return false;
	event->exclude_perf = true;
	return true;
}

SETTER(set_cpus)
{
	return value_cpus(value, *(GArray **)option_field(options, spec), error);
}

SETTER(set_ids)
{
	return value_ids(value, *(GArray **)option_field(options, spec), error);
}

SETTER(set_freq)
{
	options->freq = 0;
	options->freq_max = !g_ascii_strcasecmp(value, "max");
	return options->freq_max || value_range(value, 1, INT32_MAX, &options->freq, error);
}

SETTER(set_period)
{
	return value_range(value, 1, INT64_MAX, &options->period, error);
}

SETTER(set_frame_pointers)
{
	if (options->callgraph == CALLGRAPH_NONE)
		options->callgraph = CALLGRAPH_FP;
	return true;
}

SETTER(set_callgraph)
{
	struct callgraph_choice choice;

	if (!value_callgraph(value, &choice, error))
		return false;
	options->callgraph = choice.mode;
	options->stack_size = choice.stack_size;
	options->max_stack = choice.max_stack;
	return true;
}

SETTER(set_branches)
{
	if (options->branch_type)
		return fail(error, ERROR_USAGE, "give only one -b or -j, with all the filters");
	return value_branches(value ?: "any", &options->branch_type, error);
}

SETTER(set_clock)
{
	options->use_clockid = true;
	return value_clock(value, &options->clockid, error);
}

SETTER(set_writer)
{
	static const char *const names[] = {
		[WRITER_AUTO] = "auto", [WRITER_MODULE] = "module", [WRITER_KERNEL] = "kernel",
	};

	for (options->writer = 0; options->writer < G_N_ELEMENTS(names); options->writer++)
		if (g_str_equal(value, names[options->writer]))
			return true;
	return fail(error, ERROR_USAGE, "give auto, module or kernel");
}

SETTER(set_delay)
{
	return value_delay(value, &options->delay, error);
}

SETTER(set_ring)
{
	uint64_t pages = 0, bytes = 0;

	if (!value_size(value, &bytes) && !(value_number(value, &pages) && pages))
		return fail(error, ERROR_USAGE, "give a number of pages, or a size such as 8M");
	if (bytes > PERFNET_MAX_RING || pages > PERFNET_MAX_RING / SMALLEST_PAGE)
		return fail(error, ERROR_USAGE, "the limit for a ring is %dM (%d pages of 4K)",
			    PERFNET_MAX_RING >> 20, PERFNET_MAX_RING / SMALLEST_PAGE);

	options->ring_bytes = bytes;
	options->ring_pages = pages > 1 ? 1ULL << g_bit_storage(pages - 1) : pages;
	return true;
}

SETTER(set_switch_output)
{
	if (!value || g_str_equal(value, "signal"))
		options->switch_signal = true;
	else if (!value_size(value, &options->switch_bytes) &&
		 !value_time(value, &options->switch_seconds))
		return fail(error, ERROR_USAGE,
			    "give signal, a size such as 100M, or a time such as 30s");
	return true;
}

SETTER(set_max_size)
{
	if (!value_size(value, &options->max_size))
		return fail(error, ERROR_USAGE, "give a size that ends in B, K, M or G");
	return true;
}

SETTER(set_separator)
{
	return set_text(options, spec, g_str_equal(value, "\\t") ? "\t" : value, error);
}

SETTER(set_ssh)
{
	g_strfreev(g_steal_pointer(&options->ssh));
	return g_shell_parse_argv(value, NULL, &options->ssh, NULL) ||
	       fail(error, ERROR_USAGE, "give a command such as 'ssh -4', and close its quotes");
}

SETTER(set_field)
{
	options->sample_fields |= spec->constant;
	return true;
}

SETTER(set_names)
{
	g_auto(GStrv) names = g_strsplit(value, ",", -1);

	if (!*value || g_strv_contains((const char **)names, ""))
		return fail(error, ERROR_USAGE, "give names as ps shows them, such as nginx,php");
	if (strchr(value, '/') == value)
		return fail(error, ERROR_USAGE, "give the name without its folder");

	/* The kernel cuts a name too. */
	for (char **name = names; *name; name++) {
		if (options->comms.count == PERFNET_MAX_NAMES)
			return fail(error, ERROR_USAGE, "the limit is %d names", PERFNET_MAX_NAMES);
		g_strlcpy(options->comms.names[options->comms.count++], *name, PERFNET_NAME_SIZE);
	}
	return true;
}

SETTER(set_synth)
{
	return value_synth(value, &options->not_synthesized, error);
}

SETTER(set_compression)
{
	uint64_t level;

	if (!value_range(value ?: "1", 0, MAX_COMPRESSION, &level, error))
		return false;
	options->compression = (int)level;
	return true;
}

SETTER(set_timeout)
{
	uint64_t ms;

	if (!value_range(value, 1, INT32_MAX, &ms, error))
		return false;
	options->duration = (double)ms / 1000;
	return true;
}

SETTER(set_detailed)
{
	options->detail++;
	return true;
}

/* A cache's level is written as in L2. */
SETTER(set_aggregation)
{
	uint64_t level = 0;

	if (options->aggregation && options->aggregation != spec->constant)
		return fail(error, ERROR_USAGE, "give only one of -A and the --per- options");
	if (value &&
	    (g_ascii_toupper(*value) != 'L' || !value_range(value + 1, 1, 4, &level, NULL)))
		return fail(error, ERROR_USAGE, "give a level from L1 to L4");
	options->aggregation = spec->constant;
	options->cache_level = level;
	return true;
}

SETTER(set_threshold)
{
	g_autofree char *number = g_strndup(value, strlen(value) - g_str_has_suffix(value, "%"));

	return parse_amount(number, &options->threshold) ||
	       fail(error, ERROR_USAGE, "give a percentage, such as 1 or 0.5");
}
