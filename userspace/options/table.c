// SPDX-License-Identifier: GPL-2.0
#include <perfnet/wire.h>

#include "options/table.h"
#include "options/value.h"

#define SMALLEST_PAGE	4096
#define MAX_SECONDS	1e9

#define SETTER(name)									\
	static bool name(struct options *options, const struct option_spec *spec G_GNUC_UNUSED,\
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

static bool parse_seconds(const char *value, double *seconds)
{
	char *end;

	*seconds = g_ascii_strtod(value, &end);
	return end != value && !*end && *seconds >= 0 && *seconds <= MAX_SECONDS;
}

SETTER(set_duration)
{
	if (!parse_seconds(value, &options->duration) || options->duration == 0)
		return fail(error, ERROR_USAGE, "give seconds above 0, such as 10 or 0.5");
	return true;
}

SETTER(set_resume_timeout)
{
	if (!parse_seconds(value, &options->resume_timeout) ||
	    options->resume_timeout * 1000 > PERFNET_MAX_RESUME_MS)
		return fail(error, ERROR_USAGE, "give seconds from 0 to the limit of %d",
			    PERFNET_MAX_RESUME_MS / 1000);
	return true;
}

SETTER(set_refresh)
{
	if (!parse_seconds(value, &options->refresh) || options->refresh < 0.1)
		return fail(error, ERROR_USAGE, "give seconds from 0.1 up, such as 1");
	return true;
}

SETTER(set_off_cpu_thresh)
{
	double ms;

	if (!parse_seconds(value, &ms))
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
	uint64_t number;

	if (!value_range(value, 0, INT32_MAX, &number, error))
		return false;
	options->delay_ms = number;
	return true;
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

#define FIELD(member)	(((struct options *)NULL)->member)
#define AT(member)	.offset = offsetof(struct options, member),			\
			.size = sizeof(typeof(FIELD(member))),				\
			.type = _Generic(FIELD(member), char * : FIELD_TEXT,		\
					 GArray * : FIELD_IDS, default : FIELD_OTHER)

#define RECEIVE		FOR(COMMAND_RECEIVE)
#define STAT		FOR(COMMAND_STAT)
#define ADDMAP		FOR(COMMAND_ADDMAP)
#define TOP		FOR(COMMAND_TOP)
#define EXPORT		FOR(COMMAND_EXPORT)
#define FILES		(RECEIVE | FOR(COMMAND_RECORD))
#define NOT_TOP		(FOR_RECORDING | FOR_TARGET)
#define SAMPLING	(NOT_TOP | TOP)
#define MEASURING	(SAMPLING | STAT)
#define CALLING		(FOR(COMMAND_NONE) | FOR_REMOTE)
#define CONNECTING	(CALLING | RECEIVE)
#define ANYWHERE	(CONNECTING | FOR(COMMAND_KEYGEN) | FOR(COMMAND_REPAIR) | ADDMAP | EXPORT)

const struct option_spec option_specs[] = {
	{ 0, "listen", "ADDR", RECEIVE | LAST_WINS,
	  "where to wait (default: every address, port 7373)", set_text, AT(listen) },
	{ 0, "serve", "DIR", RECEIVE | LAST_WINS,
	  "keep running, and write a file for each recording", set_text, AT(serve) },
	{ 0, "trace", NULL, RECEIVE,
	  "print a live log in place of perf.data", set_flag, AT(trace) },
	{ 0, "json", NULL, RECEIVE | FOR(COMMAND_TRACE),
	  "print the live log as JSON Lines", set_flag, AT(json) },
	{ 0, "top", NULL, RECEIVE,
	  "show the hottest functions; takes top's options", set_flag, AT(top) },

	{ 0, "stdio", NULL, TOP, "print plain tables", set_flag, AT(stdio) },
	{ 'd', "delay", "SECONDS", TOP,
	  "the time between two tables (default: 2)", set_refresh, AT(refresh), .initial = "2" },
	{ 's', "sort", "KEYS", TOP, "the columns: comm, pid, tid, cpu, dso, symbol",
	  set_sort, AT(sort), .initial = "comm,dso,symbol" },
	{ 'n', "show-nr-samples", NULL, TOP,
	  "add a column with the number of samples", set_flag, AT(show_samples) },
	{ 'E', "entries", "N", TOP, "show this many rows", set_count, AT(entries) },
	{ 'K', "hide_kernel_symbols", NULL, TOP,
	  "leave the kernel out", set_flag, AT(hide_kernel) },
	{ 'U', "hide_user_symbols", NULL, TOP, "leave programs out", set_flag, AT(hide_user) },
	{ 0, "children", NULL, TOP, "sort by the total share", set_flag, AT(children) },
	{ 0, "no-children", NULL, TOP,
	  "sort by the self share, as by default", clear_flag, AT(children) },
	{ 'z', "zero", NULL, TOP, "forget old samples at once", set_flag, AT(zero) },

	{ 'i', "input", "FILE", EXPORT | LAST_WINS,
	  "the recording (default: perf.data)", set_text, AT(input), .initial = "perf.data" },
	{ 'e', "event", "EVENT", EXPORT | ONCE,
	  "this event (default: the first)", set_text, AT(export_event) },
	{ 'o', "output", "FILE", EXPORT | LAST_WINS,
	  "FILE.svg, FILE.folded or FILE.pb.gz", set_export, AT(output) },

	{ 'e', "event", "EVENTS", MEASURING | BY_RULE,
	  "events in perf's syntax, or probes", set_event, AT(events) },
	{ 0, "probe", "DEFINITION", MEASURING | BY_RULE,
	  "a probe as 'perf probe -D' prints it", set_probe, AT(events) },
	{ 0, "filter", "FILTER", MEASURING | BY_RULE,
	  "filter the tracepoints of the last -e", set_filter, AT(events) },
	{ 0, "exclude-perf", NULL, SAMPLING | BY_RULE,
	  "leave perfnet's thread out of the last -e", set_exclude_perf, AT(events) },
	{ 'a', "all-cpus", NULL, MEASURING | BY_RULE, "the whole system", set_flag, AT(all_cpus) },
	{ 'C', "cpu", "LIST", MEASURING | BY_RULE, "only these CPUs", set_cpus, AT(cpus) },
	{ 'p', "pid", "LIST", MEASURING | BY_RULE, "only these processes", set_ids, AT(pids) },
	{ 'p', "pid", "PID", ADDMAP,
	  "the process, if the map is not named after it", set_ids, AT(pids) },
	{ 't', "tid", "LIST", MEASURING | BY_RULE, "only these threads", set_ids, AT(tids) },
	{ 'G', "cgroup", "LIST", MEASURING | BY_RULE,
	  "a cgroup for all events, or one for each", set_list, AT(cgroups) },
	{ 'i', "no-inherit", NULL, MEASURING, "leave child tasks out", set_flag, AT(no_inherit) },

	{ 'F', "freq", "HZ", SAMPLING | BY_RULE,
	  "samples a second, or max (default: 4000)", set_freq, AT(freq) },
	{ 'c', "count", "N", SAMPLING | BY_RULE,
	  "one sample every N events", set_period, AT(period) },
	{ 'g', NULL, NULL, SAMPLING | BY_RULE,
	  "call chains, by frame pointers", set_frame_pointers, AT(callgraph) },
	{ 0, "call-graph", "MODE", SAMPLING | BY_RULE,
	  "fp[,DEPTH], unwind[,DEPTH], dwarf[,BYTES] or lbr", set_callgraph, AT(callgraph) },
	{ 'b', "branch-any", NULL, NOT_TOP | BY_RULE,
	  "sample taken branches", set_branches, AT(branch_type) },
	{ 'j', "branch-filter", "LIST", NOT_TOP | BY_RULE | RARE,
	  "sample branches of these kinds", set_branches, AT(branch_type) },
	{ 'd', "data", NULL, NOT_TOP, "sample data addresses", set_flag, AT(sample_address) },
	{ 0, "sample-cpu", NULL, NOT_TOP | RARE,
	  "sample the CPU's number", set_flag, AT(sample_cpu) },
	{ 0, "no-period", NULL, NOT_TOP | RARE,
	  "do not sample the period", set_flag, AT(no_period) },
	{ 0, "switch-events", NULL, NOT_TOP,
	  "record context switches", set_flag, AT(switch_events) },
	{ 0, "off-cpu", NULL, FILES | FOR_TARGET,
	  "also record where tasks wait, and for how long", set_flag, AT(off_cpu) },
	{ 0, "off-cpu-thresh", "MS", FILES | FOR_TARGET,
	  "the same, but drop shorter waits", set_off_cpu_thresh, AT(off_cpu_thresh) },
	{ 0, "no-markers", NULL, SAMPLING, "leave markers out", set_flag, AT(no_markers) },
	{ 'k', "clockid", "CLOCK", NOT_TOP | BY_RULE,
	  "the clock for times, such as mono", set_clock, AT(clockid) },
	{ 'D', "delay", "MS", NOT_TOP, "wait before sampling", set_delay, AT(delay_ms) },
	{ 'm', "mmap-pages", "N", SAMPLING | BY_RULE,
	  "each ring's pages, or its size (8M)", set_ring, AT(ring_pages) },
	{ 0, "writer", "WHO", SAMPLING | RARE,
	  "who writes samples: auto, module or kernel", set_writer, AT(writer) },
	{ 0, "no-buffering", NULL, NOT_TOP,
	  "send each event at once (also --no-delay)", set_flag, AT(no_delay) },
	{ 0, "no-delay", NULL, NOT_TOP, NULL, set_flag, AT(no_delay) },

	{ 'A', "no-aggr", NULL, STAT, "a line for each CPU", set_flag, AT(per_cpu) },
	{ 'I', "interval-print", "MS", STAT,
	  "print counts this often", set_count, AT(interval_ms) },
	{ 'r', "repeat", "N", STAT,
	  "run N times; print means and errors", set_count, AT(repeat), .initial = "1" },
	{ 'x', "field-separator", "SEP", STAT, "print CSV", set_separator, AT(separator) },
	{ 'j', "json-output", NULL, STAT, "print JSON Lines (also --json)", set_flag, AT(json) },
	{ 0, "json", NULL, STAT, NULL, set_flag, AT(json) },

	{ 'o', "output", "FILE", FOR_RECORDING | STAT | LAST_WINS,
	  "where to write; - for stdout", set_text, AT(output) },
	{ 0, "symfs", "DIR", FOR_RECORDING | TOP | EXPORT | LAST_WINS,
	  "look here first for the target's files", set_text, AT(symfs) },
	{ 'B', "no-buildid", NULL, FOR_RECORDING | RARE,
	  "collect no build-ids", set_flag, AT(no_buildid) },
	{ 'N', "no-buildid-cache", NULL, FOR_RECORDING | RARE,
	  "leave the build-id cache alone", set_flag, AT(no_buildid_cache) },
	{ 0, "export", "FILE", FILES | LAST_WINS,
	  "also make FILE.svg, FILE.folded or FILE.pb.gz", set_export, AT(export) },
	{ 0, "overwrite", NULL, FILES,
	  "keep only the latest events, until SIGUSR2", set_flag, AT(overwrite) },
	{ 0, "switch-output", "[=WHEN]", FILES,
	  "a new file at SIGUSR2, a size (1G) or a time (30s)",
	  set_switch_output, AT(switch_signal) },
	{ 0, "switch-output-event", "LIST", FILES,
	  "a new file at these events", set_list, AT(switch_event) },
	{ 0, "switch-max-files", "N", FILES,
	  "keep only the last N files", set_count, AT(switch_max_files) },
	{ 0, "max-size", "SIZE", FILES, "stop after this much data", set_max_size, AT(max_size) },

	{ 0, "remote", "TARGET", CALLING | ONCE,
	  "HOST[:PORT] that listens, or USER@HOST for ssh", set_text, AT(remote) },
	{ 0, "ssh", "COMMAND", CALLING | LAST_WINS,
	  "log in with this in place of ssh", set_ssh, AT(ssh) },
	{ 0, "tunnel", NULL, CALLING, "keep all data inside ssh", set_flag, AT(tunnel) },
	{ 0, "module", "PATH", CALLING | LAST_WINS,
	  "a perfnet.ko to upload, or a folder of them", set_text, AT(module) },
	{ 0, "mini", "FILE", CALLING | LAST_WINS,
	  "the mini recorder to upload if no module loads", set_text, AT(mini) },
	{ 0, "keyfile", "FILE", CONNECTING | LAST_WINS,
	  "the shared key (default: $PERFNET_KEYFILE)", set_text, AT(keyfile) },
	{ 0, "duration", "SECONDS", CONNECTING,
	  "stop after this time", set_duration, AT(duration) },
	{ 0, "resume-timeout", "SECONDS", CONNECTING, "how long a cut link may last (default: 60)",
	  set_resume_timeout, AT(resume_timeout), .initial = "60" },
	{ 'q', "quiet", NULL, ANYWHERE,
	  "print only warnings and errors", set_quiet, AT(verbosity) },
	{ 'v', "verbose", NULL, ANYWHERE, "say more", set_verbose, AT(verbosity) },
	{ }
};

const struct command_spec command_specs[] = {
	[COMMAND_NONE] = {
		NULL, "[OPTIONS] COMMAND [OPTIONS]",
		"Profile a Linux target that has nothing but the perfnet module",
		"perfnet receive -g   # and on the target: insmod perfnet.ko dest=HOST",
	},
	[COMMAND_RECEIVE] = {
		"receive", "receive [OPTIONS]",
		"Wait for a target loaded with dest=, and write perf.data",
		"perfnet receive -g -F 999",
	},
	[COMMAND_RECORD] = {
		"record", "--remote TARGET record [OPTIONS] [--] [COMMAND...]",
		"Record on a target, and write perf.data",
		"perfnet --remote root@board record -a -g sleep 60",
	},
	[COMMAND_STAT] = {
		"stat", "--remote TARGET stat [OPTIONS] [--] [COMMAND...]",
		"Count events on a target",
		"perfnet --remote 192.0.2.2 --keyfile lab.key stat -a sleep 1",
	},
	[COMMAND_TRACE] = {
		"trace", "--remote TARGET trace [OPTIONS] [--] [COMMAND...]",
		"Print a target's events as they happen",
		"perfnet --remote 192.0.2.2 --keyfile lab.key trace -e kprobe:icmp_rcv",
	},
	[COMMAND_TOP] = {
		"top", "--remote TARGET top [OPTIONS]",
		"Show a target's hottest functions as it runs",
		"perfnet --remote root@board top",
	},
	[COMMAND_EXPORT] = {
		"export", "export [-i perf.data] [-e EVENT] -o FILE",
		"Make a flame graph, folded stacks or a pprof file of a recording",
		"perfnet export -o flame.svg",
	},
	[COMMAND_LIST] = {
		"list", "--remote TARGET list [OPTIONS] [GLOB...]",
		"List a target's events",
		"perfnet --remote 192.0.2.2 --keyfile lab.key list 'sched:*'",
	},
	[COMMAND_STATUS] = {
		"status", "--remote TARGET status [OPTIONS]",
		"Show a target's links and recordings",
		"perfnet --remote 192.0.2.2 --keyfile lab.key status",
	},
	[COMMAND_KEYGEN] = {
		"keygen", "keygen FILE",
		"Make a key for the host and a target to share",
		"perfnet keygen lab.key",
	},
	[COMMAND_REPAIR] = {
		"repair", "repair FILE",
		"Make an ordinary perf.data of a recording that was cut short",
		"perfnet repair perf.data",
	},
	[COMMAND_ADDMAP] = {
		"addmap", "addmap [-p PID] FILE MAP",
		"Give a finished recording the names in a runtime's perf-PID.map",
		"perfnet addmap perf.data perf-1234.map",
	},
};
