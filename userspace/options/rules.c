// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "options/rules.h"
#include "options/table.h"
#include "options/value.h"
#include "util/message.h"

static bool refuse_if(bool wrong, const char *sentence, GError **error)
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
		return refuse_if(count,
				 "receive runs no command; use --duration, or --remote record",
				 error);
	case COMMAND_TOP:
		return refuse_if(count, "top runs no command; use -p, --duration, or record",
				 error);
	case COMMAND_EXPORT:
		return (!count && options->output) ||
		       fail(error, ERROR_USAGE,
			    "export takes its files with -i and -o, as in 'perfnet export -i perf.data -o flame.svg'");
	case COMMAND_STATUS:
		return refuse_if(count, "status takes no arguments; remove them", error);
	case COMMAND_KEYGEN:
	case COMMAND_REPAIR:
		return count == 1 || fail(error, ERROR_USAGE, "%s takes one file, as in '%s'",
					  command->name, command->example);
	case COMMAND_COMPARE:
		return count == 2 ||
		       fail(error, ERROR_USAGE,
			    "compare takes two files after its options, as in '%s'",
			    command->example);
	case COMMAND_ADDMAP:
		return (count == 2 && options->pids->len <= 1) ||
		       fail(error, ERROR_USAGE,
			    "addmap takes a recording and one process's map, as in '%s'",
			    command->example);
	default:
		return true;
	}
}

static bool check_ssh(const struct options *options, GError **error)
{
	if (options_use_ssh(options))
		return true;
	return refuse_if(options->ssh || options->tunnel || options->module || options->mini,
			 "--ssh, --tunnel, --module and --mini need ssh; give --remote USER@HOST",
			 error);
}

bool options_check_sampling(const struct options *options, GError **error)
{
	return refuse_if(options->period && (options->freq || options->freq_max),
			 "-F and -c both set the sampling rate; give one of them", error) &&
	       refuse_if(options->pids->len && options->tids->len,
			 "-p and -t cannot be mixed; give one of them", error) &&
	       refuse_if(options_have_tasks(options) + !!options->comms.count + !!options->user > 1,
			 "-p, -t, --comm and -u each choose the tasks; give one of them", error) &&
	       refuse_if(options->cgroups && options_have_tasks(options),
			 "-G works on the whole system; remove -p or -t", error) &&
	       refuse_if(options->callgraph == CALLGRAPH_LBR && options->branch_type,
			 "--call-graph lbr needs the branch stack for itself; remove -b or -j",
			 error);
}

/* These also hold once a target's options have been added. */
bool options_check_events(const struct options *options, GError **error)
{
	return refuse_if(options->all_user && options->all_kernel,
			 "--all-user and --all-kernel leave nothing to measure; give one of them",
			 error) &&
	       refuse_if(options->kernel_callchains && options->user_callchains,
			 "--kernel-callchains and --user-callchains leave no chain; give one of them",
			 error) &&
	       refuse_if(options->delay.is_set && !options->delay.count && !options->control,
			 "-D -1 waits for an order to start; add --control", error) &&
	       refuse_if(options->off_cpu && (options_pause_events(options) || options->no_samples),
			 "--off-cpu needs every switch; remove -n, --control or the ranges of -D",
			 error) &&
	       refuse_if(options->power_only + options->tasks_only + options->io_only > 1,
			 "-P, -T and -I each choose the events; give one of them", error);
}

static bool check_stat(const struct options *options, GError **error)
{
	bool ends = *options->args || options->duration > 0 || options->interval_count;

	return refuse_if(options->repeat != 1 && !ends,
			 "-r needs runs that end; give a command or --duration", error) &&
	       refuse_if(options->repeat != 1 && options->stat_record,
			 "stat record takes one run; remove -r", error) &&
	       refuse_if(options->comms.count && options->stat_record,
			 "stat record needs all its threads at the start; use -p in place of --comm",
			 error) &&
	       refuse_if(options->table && options->repeat < 2,
			 "--table lists the runs of -r; add -r with 2 or more", error) &&
	       refuse_if((options->interval_count || options->interval_clear) &&
			 !options->interval_ms,
			 "--interval-count and --interval-clear need intervals; add -I", error) &&
	       refuse_if(options->each_cgroup && (options->cgroups || options_have_tasks(options)),
			 "--for-each-cgroup works on the whole system; remove -G, -p or -t",
			 error) &&
	       refuse_if(options->output && options->log_fd != STDERR_FILENO &&
			 !options->stat_record, "-o and --log-fd both say where to print; give one",
			 error) &&
	       refuse_if(options->command == COMMAND_STAT && options->cpus->len &&
			 (options->comms.count || options->aggregation == BY_THREAD),
			 "--comm and --per-thread count threads wherever they run; remove -C",
			 error);
}

static bool check_top(const struct options *options, GError **error)
{
	return !options->top ||
	       (refuse_if(options->trace, "--top and --trace both print; give only one", error) &&
		refuse_if(options->serve || options->output || options->export ||
			  options_make_many_files(options) || options->max_size,
			  "--top writes no perf.data; remove the options for such files", error) &&
		refuse_if(options->no_buildid || options->no_buildid_cache,
			  "--top needs the target's files in the cache; remove -B and -N", error) &&
		refuse_if(options->hide_kernel && options->hide_user,
			  "-K and -U leave nothing to show; give one of them", error));
}

static bool check_output(const struct options *options, GError **error)
{
	bool many_files = options_make_many_files(options);

	return refuse_if(options->serve && options->output,
			 "--serve names the files itself; remove -o", error) &&
	       refuse_if(options->serve && options->trace,
			 "--serve writes files and --trace a log; give one of them", error) &&
	       refuse_if(options->trace && (many_files || options->max_size || options->export ||
					    options->compression),
			 "--trace writes no perf.data; remove the options for such files", error) &&
	       refuse_if(options->off_cpu && options_show_live(options),
			 "--off-cpu is for perf.data; remove it, or --top and --trace", error) &&
	       refuse_if(options->off_cpu && options->overwrite,
			 "--off-cpu needs every switch, and --overwrite keeps only the latest; use --switch-output with --switch-max-files",
			 error) &&
	       refuse_if(many_files && !g_strcmp0(options->output, "-"),
			 "--switch-output and --overwrite write files; give -o a name", error) &&
	       refuse_if(options->switch_max_files && !many_files,
			 "--switch-max-files needs several files; add --switch-output", error) &&
	       refuse_if(options->json && options->command == COMMAND_RECEIVE && !options->trace,
			 "--json is for the live log; add --trace", error) &&
	       refuse_if(options->json && options->separator,
			 "-x and -j both set the format; give one of them", error);
}

bool options_check(const struct options *options, GError **error)
{
	return check_arguments(options, error) && check_ssh(options, error) &&
	       options_check_sampling(options, error) && options_check_events(options, error) &&
	       check_stat(options, error) && check_top(options, error) &&
	       check_output(options, error);
}

void options_imply(struct options *options)
{
	if (options_have_tasks(options) && (options->all_cpus || options->cpus->len)) {
		message_warn("-p and -t override -a and -C");
		options->all_cpus = false;
		g_array_set_size(options->cpus, 0);
	}
	if (options->each_cgroup || (options->preset && options->preset != COMMAND_LOCK))
		options->all_cpus |= !options_have_scope(options);
	options->no_inherit |= options->tids->len && !options->inherit &&
			       options->command != COMMAND_STAT;
	if (options->kmem_page && !options->callgraph)
		options->callgraph = CALLGRAPH_FP;
	options->summary |= options->summary_only;
	options->syscalls |= options->summary && options->command == COMMAND_TRACE;
	options->switch_signal |= !!options->switch_event;
	options->trace |= options->command == COMMAND_TRACE;
	options->no_delay |= options->trace;
	options->top |= options->command == COMMAND_TOP;
	options->sample_cpu |= options->top &&
			       memchr(options->sort.keys, SORT_CPU, options->sort.count);
	if (!options->callgraph && (options->top || options->off_cpu)) {
		options->callgraph = CALLGRAPH_UNWIND;
		options->callgraph_is_implied = true;
		options->stack_size = UNWIND_STACK_SIZE;
		options->max_stack = DEFAULT_UNWIND_DEPTH;
	}
}
