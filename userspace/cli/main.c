// SPDX-License-Identifier: GPL-2.0
#include <locale.h>

#include "cli/commands.h"
#include "data/output.h"
#include "link/dial.h"
#include "perfdata/perfdata.h"
#include "ssh/start.h"
#include "symbols/cache.h"
#include "symbols/local.h"
#include "util/message.h"
#include "util/signals.h"

#define CONNECT_TIME	(10 * NS_PER_S)

static const struct handler {
	int (*local)(const struct options *options);
	int (*remote)(struct target *target, const struct options *options, GError **error);
	bool records;
} handlers[] = {
	[COMMAND_RECEIVE] = { .local = cmd_receive, .records = true },
	[COMMAND_RECORD]  = { .remote = cmd_record, .records = true },
	[COMMAND_TRACE]   = { .remote = cmd_record, .records = true },
	[COMMAND_TOP]     = { .remote = cmd_record, .records = true },
	[COMMAND_EXPORT]  = { .local = cmd_export },
	[COMMAND_STAT]    = { .remote = cmd_stat },
	[COMMAND_LIST]    = { .remote = cmd_list },
	[COMMAND_STATUS]  = { .remote = cmd_status },
	[COMMAND_KEYGEN]  = { .local = cmd_keygen },
	[COMMAND_REPAIR]  = { .local = cmd_repair },
	[COMMAND_ADDMAP]  = { .local = cmd_addmap },
	[COMMAND_COMPARE] = { .local = cmd_compare },
};

static int run_on_target(struct origin *origin, struct job *job, const struct options *options,
			 GError **error)
{
	struct channel channel;
	struct target *target;
	int status;

	if (!origin->next(origin, NULL, now_ns() + CONNECT_TIME, &channel, error))
		return -1;

	target = target_new(origin, &channel, error);
	if (!target)
		return -1;

	target->job = job;
	if (job)
		link_set_wake_fd(target->link, shell_lines_fd(job->shell));
	status = handlers[options->command].remote(target, options, error);
	target_free(target);
	return status;
}

static int run_remote(const struct options *options, GError **error)
{
	struct ssh_start ssh;
	struct dial dial;
	int status = -1;

	if (options_use_ssh(options)) {
		if (ssh_start(&ssh, options, error))
			status = run_on_target(&ssh.route.origin, &ssh.job, options, error);
		ssh_end(&ssh);
	} else if (dial_init(&dial, options->remote, options->keyfile, error)) {
		status = run_on_target(&dial.origin, NULL, options, error);
	}
	return status;
}

static int run_command(const struct options *options, GError **error)
{
	const struct handler *handler = &handlers[options->command];

	if (options->command == COMMAND_NONE)
		return EXIT_SUCCESS;

	message_set_level(options->verbosity);
	for (guint i = 0; i < options->notices->len; i++)
		message_info("%s", (char *)options->notices->pdata[i]);
	if (options->debuginfod && *options->debuginfod)
		g_setenv("DEBUGINFOD_URLS", options->debuginfod, true);
	if (handler->records || handler->remote || options->command == COMMAND_KEYGEN)
		signals_init();
	if (handler->records && !options_show_live(options) && !perfdata_check(options, error))
		return -1;
	if (options->stat_record && !output_check(perfdata_path(options), error))
		return -1;
	if (!local_index(options->symfs, error))
		return -1;
	if (handler->records && !options->no_buildid && !options->no_buildid_cache)
		cache_upgrade();
	return handler->local ? handler->local(options) : run_remote(options, error);
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	struct options *options = options_parse(argc, argv, &error);
	int status = -1;

	/* stat prints thousands separators. The options have been read in the C locale. */
	if (options && options->command == COMMAND_STAT)
		setlocale(LC_NUMERIC, "");
	if (options && options->top)
		setlocale(LC_CTYPE, "");
	if (options)
		status = run_command(options, &error);
	options_free(options);
	return status < 0 ? error_report(error) : status;
}
