/* SPDX-License-Identifier: GPL-2.0 */
/* The command line, and the recording options that a target sends as text. */
#ifndef PERFNET_OPTIONS_H
#define PERFNET_OPTIONS_H

#include <perfnet/wire.h>
#include <stdint.h>

#include "util/error.h"

enum command {
	COMMAND_NONE,		/* --help or --version, which has been answered */
	COMMAND_RECEIVE,
	COMMAND_RECORD,
	COMMAND_STAT,
	COMMAND_TRACE,
	COMMAND_TOP,
	COMMAND_SCHED,		/* these four become a COMMAND_RECORD with a ->preset */
	COMMAND_LOCK,
	COMMAND_KMEM,
	COMMAND_TIMECHART,
	COMMAND_EXPORT,
	COMMAND_LIST,
	COMMAND_STATUS,
	COMMAND_KEYGEN,
	COMMAND_REPAIR,
	COMMAND_ADDMAP,
	COMMAND_COMPARE,
	NR_COMMANDS
};

enum callgraph {
	CALLGRAPH_NONE,
	CALLGRAPH_FP,
	CALLGRAPH_DWARF,
	CALLGRAPH_LBR,
	CALLGRAPH_UNWIND,
};

enum sample_writer {
	WRITER_AUTO,
	WRITER_MODULE,
	WRITER_KERNEL,
};

/* What tells the rows of top apart. */
enum sort_key {
	SORT_COMM,
	SORT_PID,
	SORT_TID,
	SORT_CPU,
	SORT_DSO,
	SORT_SYMBOL,
	NR_SORT_KEYS
};

struct sort_keys {
	unsigned char count;
	unsigned char keys[NR_SORT_KEYS];
};

enum export_format {
	EXPORT_SVG,
	EXPORT_FOLDED,
	EXPORT_PPROF,
	NR_EXPORT_FORMATS
};

/* What stat has a sum for. */
enum aggregation {
	BY_NOTHING,
	BY_CPU,
	BY_CORE,
	BY_CLUSTER,
	BY_CACHE,
	BY_DIE,
	BY_SOCKET,
	BY_NODE,
	BY_THREAD,
};

/* What a recording lists at its start. */
enum {
	SYNTH_TASK	= 1 << 0,
	SYNTH_MMAP	= 1 << 1,
	SYNTH_CGROUP	= 1 << 2,
};

/* Of processes, laid out as for PERFNET_FOLLOW_NAMES. */
struct names {
	uint32_t count;
	char names[PERFNET_MAX_NAMES][PERFNET_NAME_SIZE];
};

#define MAX_DELAY_TIMES	64

/* -D: the events start disabled, and change from off to on and back at each of the times. */
struct delay {
	bool is_set;
	uint32_t count;
	uint32_t ms[MAX_DELAY_TIMES];
};

/* One -e or --probe, with the options that refer back to it. */
struct event_option {
	char *text;
	char *filter;
	bool exclude_perf;
	bool is_definition;	/* --probe: a line from "perf probe -D" */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): few exist, so it goes by topic */
struct options {
	enum command command;
	enum command preset;	/* what came before "record", or COMMAND_NONE */
	char **argv;		/* the whole command line */
	char **args;		/* what follows the options; NULL-terminated, never NULL */

	char *remote;		/* USER@HOST goes through ssh */
	char **ssh;		/* the words of --ssh, or NULL */
	char *module;
	char *mini;
	bool tunnel;
	char *listen;
	char *keyfile;		/* or from PERFNET_KEYFILE */
	char *output;		/* NULL for the command's default */
	double duration;	/* seconds; 0 for no limit */
	double resume_timeout;	/* seconds */
	int verbosity;		/* -1 with -q */

	GPtrArray *events;	/* of struct event_option */
	bool group;
	bool all_user, all_kernel;
	char *cgroups;		/* -G */
	bool all_cpus;		/* -a */
	GArray *cpus;		/* -C, of uint32_t, sorted; empty for all */
	GArray *pids;		/* -p, of uint32_t */
	GArray *tids;		/* -t, of uint32_t */
	struct names comms;
	char *user;		/* -u */
	bool no_inherit;	/* -i, and the default with -t */
	bool inherit;
	struct delay delay;
	char *control;

	bool kmem_slab, kmem_page;
	bool power_only, tasks_only, io_only;	/* timechart */

	uint64_t freq;		/* -F; 0 if not given */
	bool freq_max;		/* -F max */
	uint64_t period;	/* -c; 0 if not given */
	bool strict_freq;
	bool no_samples;	/* -n */
	bool no_period;
	enum callgraph callgraph;
	bool callgraph_is_implied;
	uint32_t stack_size;	/* of a dump */
	uint16_t max_stack;	/* --call-graph MODE,DEPTH; 0 if not given */
	bool kernel_callchains, user_callchains;
	uint64_t branch_type;	/* -b, -j */
	bool sample_address;	/* -d */
	bool sample_cpu;
	uint64_t sample_fields;	/* PERF_SAMPLE_*, of the options that ask for one each */
	char *intr_regs, *user_regs;	/* "" for all */
	bool running_time;
	bool inherit_stat;	/* record -s */
	bool namespaces;
	bool data_mmap;
	unsigned int not_synthesized;	/* SYNTH_* */
	bool switch_events;
	bool off_cpu;
	uint64_t off_cpu_thresh;	/* ns */
	bool use_clockid;	/* -k */
	int clockid;
	enum sample_writer writer;
	uint64_t ring_pages;	/* -m as pages, a power of two, or ... */
	uint64_t ring_bytes;	/* ... as a size; both 0 if not given */

	char *symfs;
	bool no_buildid;	/* -B */
	bool no_buildid_cache;	/* -N */
	bool buildid_all;
	char *debuginfod;	/* "" for those of the environment */

	bool no_delay;		/* --no-buffering, and any live log */
	bool no_markers;
	bool trace;		/* receive --trace, and the trace command */
	bool json;		/* trace --json, stat -j */
	bool syscalls;		/* trace them all, unless -e names some */
	bool summary;		/* trace -S or -s, stat --summary */
	bool summary_only;	/* trace -s */

	bool overwrite;
	char *switch_event;	/* --switch-output-event */
	bool switch_signal;	/* --switch-output */
	uint64_t switch_bytes;
	uint64_t switch_seconds;
	uint32_t switch_max_files;
	uint64_t max_size;
	int compression;	/* -z: zstd's level, or 0 */
	bool timestamp_filename;
	bool dry_run;
	char *serve;
	char *export;		/* --export */

	char *input;		/* export -i */
	char *export_event;	/* export -e */

	bool top;		/* receive --top, and the top command */
	bool stdio;
	double refresh;		/* top -d, in seconds */
	struct sort_keys sort;
	uint32_t entries;	/* top -E; 0 if not given */
	bool show_samples;	/* top -n */
	bool hide_kernel, hide_user;
	bool children;		/* sort by the total share */
	bool zero;

	bool stat_record;	/* the counts also go to a perf.data */
	unsigned int detail;	/* the number of stat's -d */
	bool null_run;
	char *metrics;		/* -M */
	bool metric_only, metric_no_merge;
	char *pmu_filter;
	char *each_cgroup;
	enum aggregation aggregation;
	unsigned int cache_level;	/* 0 for the last */
	bool percore_show_thread;
	bool hybrid_merge, no_merge;
	bool no_scale;
	uint32_t interval_ms;	/* stat -I */
	uint32_t interval_count;	/* 0 for no limit */
	bool interval_clear;
	bool no_csv_summary;
	int repeat;		/* stat -r; 1 if not given, and 0 for ever */
	bool table;
	char *pre, *post;
	bool sync;
	char *separator;	/* stat -x */
	bool no_big_num;
	bool hide_zero;
	bool append;
	int log_fd;

	double threshold;	/* of compare, in percent */

	GPtrArray *notices;	/* about options that have no effect */
	GHashTable *given;	/* by a field's address, the text that an option set it with */
};

/* The module's parameters. Each is "" if insmod was not given it. */
struct target_options {
	const char *events;
	const char *freq;
	const char *callgraph;
	const char *record;
};

static inline bool options_use_ssh(const struct options *options)
{
	return options->remote && strchr(options->remote, '@');
}

/* Whether -p or -t was given. */
static inline bool options_have_tasks(const struct options *options)
{
	return options->pids->len || options->tids->len;
}

/* The ids of -t or of -p, which cannot both be given. */
static inline const GArray *options_named_tasks(const struct options *options)
{
	return options->tids->len ? options->tids : options->pids;
}

/* Whether --comm or -u was given. */
static inline bool options_select_tasks(const struct options *options)
{
	return options->comms.count || options->user;
}

/* Whether any of those four, -a or -C was given, so that what is measured is not the command. */
static inline bool options_have_scope(const struct options *options)
{
	return options_have_tasks(options) || options_select_tasks(options) || options->all_cpus ||
	       options->cpus->len;
}

static inline bool names_have(const struct names *names, const char *name)
{
	for (uint32_t i = 0; i < names->count; i++)
		if (g_str_equal(names->names[i], name))
			return true;
	return false;
}

/* Whether the events may be switched off before the end. */
static inline bool options_pause_events(const struct options *options)
{
	return options->control || options->delay.count > 1;
}

static inline bool options_switch_output(const struct options *options)
{
	return options->switch_signal || options->switch_bytes || options->switch_seconds;
}

static inline bool options_make_many_files(const struct options *options)
{
	return options_switch_output(options) || options->overwrite;
}

/* Whether the samples are shown as they come, and go to no perf.data. */
static inline bool options_show_live(const struct options *options)
{
	return options->trace || options->top;
}

/* Whether -F or -c was given. */
static inline bool options_have_rate(const struct options *options)
{
	return options->freq || options->freq_max || options->period;
}

/* Returns options that all have their defaults. */
struct options *options_new(void);
struct options *options_parse(int argc, char **argv, GError **error);

/* Parses a target's options. Those that do more than choose events and sampling are refused. */
bool options_scan_target(struct options *theirs, const struct target_options *target,
			 GError **error);

/* Parses a target's options and adds them to @options. Where both give one, the host wins. */
bool options_merge_target(struct options *options, const struct target_options *target,
			  GError **error);

void options_free(struct options *options);

#endif
