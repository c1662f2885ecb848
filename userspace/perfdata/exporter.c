// SPDX-License-Identifier: GPL-2.0
/* An export can take seconds, and the acks must not wait. A process also gives its memory back. */
#include <fcntl.h>
#include <sys/wait.h>

#include "data/output.h"
#include "events/events.h"
#include "options/value.h"
#include "perfdata/exporter.h"
#include "util/message.h"
#include "util/signals.h"

#define MOST_WAITING	64
#define WAIT_US		10000

struct export_job {
	int fd;
	char *path, *output;
};

struct exporter {
	const struct options *options;
	GQueue jobs;
	GPid child;		/* works on the first job; 0 if there is none */
	unsigned int failures;
};

struct exporter *exporter_new(const struct options *options)
{
	return options->export ? g_memdup2(&(struct exporter){ .options = options },
					   sizeof(struct exporter)) : NULL;
}

static void job_free(void *data)
{
	struct export_job *job = data;

	close_fd(&job->fd);
	g_free(job->path);
	g_free(job->output);
	g_free(job);
}

void exporter_free(struct exporter *exporter)
{
	if (exporter)
		g_queue_clear_full(&exporter->jobs, job_free);
	g_free(exporter);
}

/* Under --serve, a name with no folder is for the folder of the recordings. */
static char *export_pattern(const struct options *options)
{
	if (options->serve && !strchr(options->export, '/'))
		return g_build_filename(options->serve, options->export, NULL);
	return g_strdup(options->export);
}

bool exporter_check(const struct options *options, GError **error)
{
	if (options->export && !options->serve &&
	    output_path_is_pipe(options->output ?: "perf.data"))
		return fail(error, ERROR_USAGE, "--export reads a finished file; give -o a name");
	return !options->export || (options->serve && !strchr(options->export, '/')) ||
	       output_check(options->export, error);
}

/* What sets @path apart from the other files goes before the ending. */
static char *export_name(const struct options *options, const char *path, const char *series)
{
	g_autofree char *pattern = export_pattern(options);
	g_autofree char *served = options->serve ? g_path_get_basename(series) : g_strdup("");
	g_autofree char *part = NULL;
	enum export_format format;
	int stem;

	value_export_format(pattern, &format, NULL);
	stem = (int)(strlen(pattern) - strlen(export_endings[format]));
	if (options->serve)
		*strrchr(served, '.') = '\0';
	part = g_strconcat(*served ? "." : "", served, path + strlen(series), NULL);
	return g_strdup_printf("%.*s%s%s", stem, pattern,
			       part + (*part && (!stem || pattern[stem - 1] == '/')),
			       pattern + stem);
}

static void give_up_job(struct exporter *exporter, struct export_job *job, const char *why)
{
	message_warn("%s has no export, since %s; run perfnet export on it", job->path, why);
	exporter->failures++;
	job_free(job);
}

/* The terminal's Ctrl-C ends the recording, and must not end its export. */
static void leave_terminal(void *data G_GNUC_UNUSED)
{
	setsid();
}

static void start_job(struct exporter *exporter)
{
	const struct export_job *job = g_queue_peek_head(&exporter->jobs);
	const struct options *options = exporter->options;
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autoptr(GError) error = NULL;
	g_auto(GStrv) argv = NULL;
	enum export_format format;

	g_strv_builder_add_many(builder, "/proc/self/exe", "export", "-i", "-", "-o", job->output,
				options->verbosity < 0 ? "-q" : NULL, NULL);

	/* Only a flame graph can have both, and the waits are what was asked for. */
	value_export_format(job->output, &format, NULL);
	if (options->off_cpu && format != EXPORT_SVG)
		g_strv_builder_add_many(builder, "-e", OFF_CPU_NAME, NULL);

	argv = g_strv_builder_end(builder);
	message_clear_status();
	if (!g_spawn_async_with_fds(NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, leave_terminal,
				    NULL, &exporter->child, job->fd, -1, -1, &error))
		give_up_job(exporter, g_queue_pop_head(&exporter->jobs), error->message);
}

void exporter_poll(struct exporter *exporter)
{
	int status = 0;

	if (!exporter)
		return;

	if (exporter->child && waitpid(exporter->child, &status, WNOHANG)) {
		struct export_job *job = g_queue_pop_head(&exporter->jobs);

		exporter->child = 0;
		if (status)
			give_up_job(exporter, job, WIFEXITED(status) ? "that has failed" :
								       "a signal has ended that");
		else
			job_free(job);
	}
	while (!exporter->child && exporter->jobs.length)
		start_job(exporter);
}

void exporter_add(struct exporter *exporter, const char *path, const char *series)
{
	struct export_job *job;

	if (!exporter)
		return;

	job = g_new(struct export_job, 1);
	job->path = g_strdup(path);
	job->output = export_name(exporter->options, path, series);
	job->fd = open(path, O_RDONLY | O_CLOEXEC);
	if (job->fd < 0)
		give_up_job(exporter, job, "it cannot be opened");
	else if (exporter->jobs.length >= MOST_WAITING)
		give_up_job(exporter, job, "files come faster than they are exported");
	else
		g_queue_push_tail(&exporter->jobs, job);
	exporter_poll(exporter);
}

bool exporter_finish(struct exporter *exporter, GError **error)
{
	if (!exporter)
		return true;

	for (; exporter->child; exporter_poll(exporter)) {
		if (signals_insist())
			kill(exporter->child, SIGKILL);
		g_usleep(WAIT_US);
	}
	return !exporter->failures ||
	       fail(error, EIO, "the recording is whole, but %u of its files have no export",
		    exporter->failures);
}
