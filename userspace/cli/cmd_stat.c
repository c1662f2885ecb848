// SPDX-License-Identifier: GPL-2.0
/* perfnet stat: runs the workload, reads the counts, and hands them to the report. */
#include "cli/commands.h"
#include "measure/children.h"
#include "measure/gaps.h"
#include "measure/probe.h"
#include "measure/workload.h"
#include "options/value.h"
#include "stat/report.h"
#include "util/message.h"
#include "util/signals.h"

struct stat_job {
	const struct options *options;
	struct target *target;
	FILE *out;
	struct report *report;
	struct plan *plan;	/* the first run's, which the report refers to */
	struct gaps gaps;
	char *hint;

	/* These belong to the present run. */
	struct workload workload;
	struct counters *counters;
};

static char *subject_of(const struct options *options, const struct plan *plan)
{
	g_autofree char *cpus = value_format_ids(options->cpus);

	if (options_have_tasks(options))
		return value_format_ids(options->pids->len ? options->pids : options->tids);
	if (*cpus)
		return g_strconcat("CPU(s) ", cpus, NULL);
	if (plan->scope == SCOPE_SYSTEM)
		return g_strdup("system wide");
	return g_strjoinv(" ", options->args);
}

static GPtrArray *read_counts(struct stat_job *job, GError **error)
{
	struct counters *counters = job->counters;
	GPtrArray *readings;
	u32 i, n;

	if (!counters_read(counters, 0, counters->len, error))
		return NULL;

	readings = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	for (i = 0; i < counters->len; i++) {
		const struct counter *counter = &counters->all[i];
		GArray *each = g_array_new(false, false, sizeof(struct reading));

		for (n = 0; counter->open && n < counter_nr_cpus(counter); n++) {
			const struct totals *totals = &counter->totals[n];
			const struct reading reading = {
				counter->cpus->len ? (int)g_array_index(counter->cpus, u32, n) : -1,
				totals->value, totals->enabled, totals->running,
			};

			/* A possible CPU that was never online is left out. */
			if (counter->cpu_open[n] || totals->enabled)
				g_array_append_val(each, reading);
		}
		g_ptr_array_add(readings, each);
	}
	return readings;
}

static bool show_interval(struct stat_job *job, u64 start, GError **error)
{
	g_autoptr(GPtrArray) readings = read_counts(job, error);
	u64 now;

	if (!readings || !target_time(job->target, &now, error))
		return false;
	report_interval(job->report, readings, now - start);
	return true;
}

static bool wait_for_workload(struct stat_job *job, u64 start, GError **error)
{
	u64 interval = job->options->interval_ms * NS_PER_MS;
	u64 due = interval ? job->workload.started + interval : UINT64_MAX;

	while (!workload_is_over(&job->workload)) {
		if (!ms_until(due)) {
			if (!show_interval(job, start, error))
				return false;
			due = MAX(due + interval, now_ns());
		}
		if (!link_pump(job->target->link,
			       MIN(workload_timeout_ms(&job->workload), ms_until(due)), error) ||
		    !workload_poll(&job->workload, error))
			return false;
	}
	return true;
}

static bool nothing_ran(const struct counters *counters)
{
	for (u32 i = 0; i < counters->len; i++) {
		for (u32 n = 0; n < counter_nr_cpus(&counters->all[i]); n++) {
			if (counters->all[i].totals[n].running)
				return false;
		}
	}
	return true;
}

/* Times are read from the target's clock, so that the round trip is not counted. */
static bool count_workload(struct stat_job *job, int *status, GError **error)
{
	g_autoptr(GPtrArray) readings = NULL;
	u64 start, end;

	if (!target_time(job->target, &start, error) ||
	    !counters_enable(job->counters, 0, job->counters->len, error) ||
	    !workload_start(&job->workload, error) || !wait_for_workload(job, start, error) ||
	    !link_ask(job->target->link, PERFNET_STOP, NULL, 0, NULL, 0, error) ||
	    !target_time(job->target, &end, error) ||
	    !workload_finish(&job->workload, status, error))
		return false;

	readings = read_counts(job, error);
	if (!readings)
		return false;
	if (job->options->interval_ms)
		report_interval(job->report, readings, end - start);
	report_add_run(job->report, readings, end - start);

	if (!job->hint && nothing_ran(job->counters))
		job->hint = children_hint(job->target, job->options);
	return gaps_find(&job->gaps, job->counters, job->options, error);
}

/* Each run is a recording of its own, with a new command and new probes. */
static bool run_once(struct stat_job *job, int *status, GError **error)
{
	const struct options *options = job->options;
	struct perfnet_begin begin = {
		.flags = htole32(PERFNET_BEGIN_CLOCKID),
		.clockid = htole32(CLOCK_MONOTONIC),
		.resume_ms = htole32((u32)(options->resume_timeout * 1000)),
	};
	struct target *target = job->target;
	struct plan_limits limits = {};
	struct plan *plan = NULL;
	bool ok;

	workload_init(&job->workload, target, options, job->out == stdout);
	limits.has_command = job->workload.argv;
	target->source.probe = probe_create;
	target->nr_probes = 0;
	if (link_begin(target->link, &begin, error))
		plan = plan_stat(options, &target->source, &limits, error);
	job->plan = job->plan ?: plan;

	if (plan && workload_spawn(&job->workload, error))
		job->counters = counters_open(target, options, plan, job->workload.pid, error);
	if (plan && job->counters && !job->report) {
		g_autofree char *subject = subject_of(options, plan);

		job->report = report_new(options, plan, subject, job->out);
	}
	ok = job->counters && count_workload(job, status, error);

	link_end(target->link, NULL);
	counters_free(g_steal_pointer(&job->counters));
	if (plan != job->plan)
		plan_free(plan);
	return ok;
}

static FILE *open_report(const char *path, GError **error)
{
	FILE *out = !path ? stderr : strcmp(path, "-") ? fopen(path, "we") : stdout;

	if (!out)
		fail(error, errno, "cannot write %s: %s; choose another place with -o", path,
		     g_strerror(errno));
	return out;
}

int cmd_stat(struct target *target, const struct options *options, GError **error)
{
	struct stat_job job = {
		.options = options,
		.target = target,
		.out = open_report(options->output, error),
	};
	int status = EXIT_SUCCESS;
	bool ok = job.out;
	u32 run;

	for (run = 0; ok && run < options->repeat && !signals_count(); run++)
		ok = run_once(&job, &status, error);
	if (ok && job.report)
		report_finish(job.report);
	if (ok && (fflush(job.out) || ferror(job.out)))
		ok = fail_errno(error, "cannot write the counts");
	if (gaps_report(&job.gaps))
		status = EXIT_FAILURE;
	if (job.hint)
		message_info("%s", job.hint);

	if (job.out && job.out != stderr && job.out != stdout)
		fclose(job.out);
	report_free(job.report);
	plan_free(job.plan);
	g_free(job.hint);
	return ok ? status : -1;
}
