// SPDX-License-Identifier: GPL-2.0
/* perfnet stat: runs the workload, reads the counts, and hands them to the report. */
#include "cli/commands.h"
#include "data/output.h"
#include "measure/children.h"
#include "measure/control.h"
#include "measure/gaps.h"
#include "measure/probe.h"
#include "measure/workload.h"
#include "options/value.h"
#include "perfdata/perfdata.h"
#include "perfdata/stat_file.h"
#include "util/message.h"
#include "util/signals.h"

struct stat_job {
	const struct options *options;
	struct target *target;
	FILE *out;		/* NULL if the counts go only to a pipe of stat record */
	struct places *places;
	struct report *report;
	struct plan *plan;	/* the first run's, which the report refers to */
	struct stat_file *file;	/* or NULL */
	struct control control;
	struct gaps gaps;
	char *hint;
	bool missed_processes;

	/* These belong to the present run. */
	struct workload workload;
	struct counts counts;
	u64 start;		/* by the target's clock, so that the round trip is not counted */
	u64 interval_due;	/* by ours */
	u32 intervals;
	bool awaits_delay;
};

static char *subject_of(const struct options *options)
{
	g_autofree char *cpus = value_format_ids(options->cpus);
	g_autoptr(GString) names = g_string_new(NULL);

	for (u32 i = 0; i < options->comms.count; i++)
		g_string_append_printf(names, "%s%s", i ? "," : "", options->comms.names[i]);
	if (names->len)
		return g_strdup(names->str);
	if (options_have_tasks(options))
		return value_format_ids(options_named_tasks(options));
	if (*cpus)
		return g_strconcat("CPU(s) ", cpus, NULL);
	if (options->all_cpus || !*options->args)
		return g_strdup("system wide");
	return g_strjoinv(" ", options->args);
}

static bool stdout_is_taken(const struct stat_job *job)
{
	return job->out == stdout || !g_strcmp0(job->options->output, "-");
}

static bool start_clock(struct stat_job *job, GError **error)
{
	u64 interval = job->options->interval_ms * NS_PER_MS;

	job->awaits_delay = false;
	job->interval_due = interval ? now_ns() + interval : UINT64_MAX;
	return target_time(job->target, &job->start, error);
}

/* As in perf, the time of -D does not count as elapsed. */
static bool switch_events(void *data, const char *event, bool on, GError **error)
{
	struct stat_job *job = data;

	return (!job->awaits_delay || start_clock(job, error)) &&
	       counts_switch(&job->counts, event, on, error);
}

static void add_interval(struct stat_job *job, GPtrArray *readings, const struct run_times *times)
{
	if (job->report)
		report_interval(job->report, readings, times);
	job->intervals++;
}

static bool show_interval(struct stat_job *job, GError **error)
{
	g_autoptr(GPtrArray) readings = counts_read(&job->counts, error);
	struct run_times times = {};
	u64 now;

	if (!readings || !target_time(job->target, &now, error))
		return false;

	times.ns[TOOL_DURATION] = now - job->start;
	add_interval(job, readings, &times);
	if (job->file)
		stat_file_add(job->file, readings, now - job->start);
	job->interval_due =
		MAX(job->interval_due + job->options->interval_ms * NS_PER_MS, now_ns());
	return true;
}

/* The last interval ends with the run. */
static bool run_is_over(const struct stat_job *job)
{
	return workload_is_over(&job->workload) || job->control.is_stopped ||
	       (job->intervals + 1 == job->options->interval_count && !ms_until(job->interval_due));
}

static bool wait_for_workload(struct stat_job *job, GError **error)
{
	while (!run_is_over(job)) {
		int timeout = MIN(workload_timeout_ms(&job->workload),
				  MIN(control_timeout_ms(&job->control),
				      counts_timeout_ms(&job->counts)));

		if (!ms_until(job->interval_due) && !run_is_over(job) && !show_interval(job, error))
			return false;
		if (!link_pump(job->target->link, MIN(timeout, ms_until(job->interval_due)),
			       error) ||
		    !workload_poll(&job->workload, error) || !control_poll(&job->control, error) ||
		    !counts_poll(&job->counts, error))
			return false;
	}
	return true;
}

static bool nothing_ran(const GPtrArray *readings)
{
	for (guint i = 0; i < readings->len; i++) {
		const GArray *each = readings->pdata[i];

		for (guint n = 0; n < each->len; n++) {
			if (g_array_index(each, struct reading, n).running)
				return false;
		}
	}
	return readings->len;
}

static void note_latecomers(struct stat_job *job)
{
	g_free(job->hint);
	job->hint = g_strdup_printf("%u processes of --comm came later. stat looks for them every 0.05 s, misses what one does before it is found, and keeps it if it takes another name",
				    job->counts.latecomers);
	if (job->counts.may_lack_threads)
		message_warn("some threads may not be counted, since their process made new ones without a pause; use -p");
	job->missed_processes |= job->counts.is_full || job->counts.may_lack_threads;
}

static bool add_run(struct stat_job *job, u64 end, GError **error)
{
	g_autoptr(GPtrArray) readings = counts_read(&job->counts, error);
	struct run_times times = { .ns[TOOL_DURATION] = job->awaits_delay ? 0 : end - job->start };

	if (!readings)
		return false;
	if (job->options->comms.count)
		note_latecomers(job);
	else if (!job->hint && nothing_ran(readings))
		job->hint = children_hint(job->target, job->options);

	times.has_usage = workload_usage(&job->workload, &times.ns[TOOL_USER],
					 &times.ns[TOOL_SYSTEM]);
	if (job->file)
		stat_file_add(job->file, readings, times.ns[TOOL_DURATION]);
	if (job->options->interval_ms)
		add_interval(job, readings, &times);
	if (job->report)
		report_add_run(job->report, readings, &times);
	return !job->counts.sets->len ||
	       gaps_find(&job->gaps, job->counts.sets->pdata[0], job->options, error);
}

static bool count_workload(struct stat_job *job, int *status, GError **error)
{
	const struct delay *delay = &job->options->delay;
	u64 end;

	job->intervals = 0;
	job->interval_due = UINT64_MAX;
	job->awaits_delay = delay->count;
	if ((!delay->count && !start_clock(job, error)) ||
	    (!delay->is_set && !counts_start(&job->counts, error)) ||
	    !workload_start(&job->workload, error))
		return false;

	control_start(&job->control, job->counts.plan, job->workload.started);
	return wait_for_workload(job, error) &&
	       link_ask(job->target->link, PERFNET_STOP, NULL, 0, NULL, 0, error) &&
	       target_time(job->target, &end, error) &&
	       workload_finish(&job->workload, status, error) && add_run(job, end, error);
}

static bool open_counts(struct stat_job *job, const struct plan *plan, GError **error)
{
	const struct options *options = job->options;
	const GArray *named = options_named_tasks(options);
	g_autofree char *subject = subject_of(options);

	if (!workload_spawn(&job->workload, error) ||
	    !counts_open(&job->counts, job->target, options, plan, job->places, job->workload.pid,
			 error))
		return false;
	if (job->out && !job->report)
		job->report = report_new(options, plan, job->places, subject, job->out);
	if (options->stat_record)
		job->file = stat_file_open(&job->counts, named->len ? g_array_index(named, u32, 0) :
								      job->workload.pid, error);
	return job->file || !options->stat_record;
}

/* Each run is a recording of its own, with a new command and new probes. */
static bool run_once(struct stat_job *job, int *status, GError **error)
{
	const struct options *options = job->options;
	struct target *target = job->target;
	struct plan_limits limits = {};
	struct plan *plan = NULL;
	bool ok;

	workload_init(&job->workload, target, options, stdout_is_taken(job));
	limits.has_command = job->workload.argv;
	probes_allow(target, options);
	if (target_begin_without_rings(target, options, error))
		plan = plan_stat(options, &target->source, &limits, error);
	job->plan = job->plan ?: plan;

	ok = plan && open_counts(job, plan, error) && count_workload(job, status, error) &&
	     (!job->file || stat_file_finish(job->file, error));

	link_end(target->link, NULL);
	stat_file_free(g_steal_pointer(&job->file));
	counts_close(&job->counts);
	if (plan != job->plan)
		plan_free(plan);
	return ok;
}

/* Runs @line, unless it is NULL, in the target's shell. As in perf, its failure ends stat. */
static bool run_hook(struct stat_job *job, const char *option, const char *line, GError **error)
{
	char **argv = (char *[]){ "sh", "-c", (char *)line, NULL };
	struct link *link = job->target->link;
	struct workload helper;
	int status = 0;
	bool ok;

	if (!line || signals_count())
		return true;

	workload_init_helper(&helper, job->target, argv, stdout_is_taken(job));
	ok = target_begin_without_rings(job->target, job->options, error) &&
	     workload_spawn(&helper, error) && workload_start(&helper, error);
	while (ok && !workload_is_over(&helper))
		ok = link_pump(link, workload_timeout_ms(&helper), error) &&
		     workload_poll(&helper, error);
	ok = ok && workload_finish(&helper, &status, error);
	link_end(link, NULL);

	if (!ok)
		g_prefix_error(error, "%s: ", option);
	return ok && (!status || signals_count() ||
		      fail(error, ECANCELED, "the command of %s ended with status %d", option,
			   status));
}

static bool run_all(struct stat_job *job, int *status, GError **error)
{
	const struct options *options = job->options;
	bool ok = true;

	/* With -r 0 there is no end. */
	for (int run = 0; ok && run < MAX(options->repeat, 1); run += !!options->repeat) {
		ok = run_hook(job, "--pre", options->pre, error) &&
		     run_hook(job, "--sync", options->sync ? "sync" : NULL, error);
		if (!ok || signals_count() || job->control.is_stopped)
			break;
		ok = run_once(job, status, error) && run_hook(job, "--post", options->post, error);
		if (!options->repeat && job->report)
			report_finish(job->report);
	}

	/* The runs so far are not lost to a failure. */
	if (job->report)
		report_finish(job->report);
	return ok;
}

static bool open_report(struct stat_job *job, GError **error)
{
	const struct options *options = job->options;
	const char *path = options->stat_record ? NULL : options->output;

	if (options->stat_record && output_path_is_pipe(perfdata_path(options)))
		return true;
	if (options->log_fd == STDOUT_FILENO || !g_strcmp0(path, "-"))
		job->out = stdout;
	else if (path)
		job->out = fopen(path, options->append ? "ae" : "we");
	else
		job->out = options->log_fd == STDERR_FILENO ? stderr : fdopen(options->log_fd, "w");

	if (job->out)
		return true;
	if (!path)
		return fail(error, ERROR_USAGE,
			    "--log-fd %d is not open for writing; add %d>FILE to the command line",
			    options->log_fd, options->log_fd);
	return fail(error, errno, "cannot write %s: %s; choose another place with -o", path,
		    g_strerror(errno));
}

int cmd_stat(struct target *target, const struct options *options, GError **error)
{
	struct stat_job job = {
		.options = options,
		.target = target,
		.places = places_new(&target->source, options->cache_level),
	};
	int status = EXIT_SUCCESS;
	bool ok = control_open(&job.control, target, options, switch_events, &job, error) &&
		  open_report(&job, error) && run_all(&job, &status, error);

	if (ok && job.out && (fflush(job.out) || ferror(job.out)))
		ok = fail_errno(error, "cannot write the counts");
	if (gaps_report(&job.gaps) || job.missed_processes)
		status = EXIT_FAILURE;
	if (job.hint)
		message_info("%s", job.hint);

	if (job.out && job.out != stderr && job.out != stdout)
		fclose(job.out);
	control_close(&job.control);
	report_free(job.report);
	places_free(job.places);
	plan_free(job.plan);
	g_free(job.hint);
	return ok ? status : -1;
}
