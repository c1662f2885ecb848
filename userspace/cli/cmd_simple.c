// SPDX-License-Identifier: GPL-2.0
/* The subcommands that are one call each. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

#include "cli/commands.h"
#include "data/convert.h"
#include "export/export.h"
#include "measure/probe.h"
#include "perfdata/perfdata.h"
#include "record/recorder.h"
#include "top/top.h"
#include "trace/log.h"
#include "util/message.h"

/* A recording's consumer is chosen here. */
int cmd_record(struct target *target, const struct options *options, GError **error)
{
	struct consumer *consumer = options->trace ? log_new(options) :
				    options->top ? top_new(options) : perfdata_new(options);

	return record(target, options, consumer, error);
}

int cmd_export(const struct options *options)
{
	g_autoptr(GError) error = NULL;

	/* A limit on the size of files is then an error with a message. */
	signal(SIGXFSZ, SIG_IGN);
	cache_upgrade();
	return export_file(options->input, options->export_event, options->output, &error) ?
	       EXIT_SUCCESS : error_report(error);
}

int cmd_list(struct target *target, const struct options *options, GError **error)
{
	bool wants_sdt = false;

	for (char **glob = options->args; *glob; glob++)
		wants_sdt |= g_str_has_prefix(*glob, "sdt");
	if (wants_sdt && !target_begin_without_rings(target, options, error))
		return -1;
	if (wants_sdt)
		probes_allow(target, options);
	return events_list(&target->source, options->args, stdout, error) ? EXIT_SUCCESS : -1;
}

int cmd_status(struct target *target, const struct options *options G_GNUC_UNUSED, GError **error)
{
	g_autoptr(GByteArray) text = link_call(target->link, PERFNET_STATUS, NULL, 0, error);
	g_auto(GStrv) lines = NULL;
	char **line;

	if (!text)
		return -1;

	append(text, "", 1);
	lines = g_strsplit(g_strchomp((char *)text->data), "\n", -1);
	for (line = lines; *line; line++) {
		g_autofree char *safe = escape(*line);

		puts(safe);
	}
	return EXIT_SUCCESS;
}

int cmd_keygen(const struct options *options)
{
	g_autoptr(GError) error = NULL;

	if (!key_generate(options->args[0], &error))
		return error_report(error);
	message_info("wrote a key to %s; copy it to the target, for keyfile=", options->args[0]);
	return EXIT_SUCCESS;
}

static bool repair_file(const char *path, struct repair *repair, GError **error)
{
	auto_fd fd = open(path, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return fail(error, errno, "%s", g_strerror(errno));
	if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return fail(error, EBUSY, "it is still being written; end that recording first");
	return convert_repair(fd, repair, error);
}

int cmd_repair(const struct options *options)
{
	const char *path = options->args[0];
	g_autoptr(GError) error = NULL;
	struct repair repair = {};

	if (!repair_file(path, &repair, &error)) {
		g_prefix_error(&error, "cannot repair %s: ", path);
		return error_report(error);
	}

	if (repair.needed)
		message_info("repaired %s: %" PRIu64 " records, and %" PRIu64
			     " bytes after them dropped", path, repair.records, repair.dropped);
	else
		message_info("%s is whole already", path);
	return EXIT_SUCCESS;
}
