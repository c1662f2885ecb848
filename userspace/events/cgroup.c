// SPDX-License-Identifier: GPL-2.0
#include <glib.h>
#include <stdbool.h>

#include "events/cgroup.h"

#define MOUNT	"/sys/fs/cgroup"

/* A line of /proc/PID/cgroup starts with "0::", or for version 1 with "N:perf_event:". */
static const char *skip_prefix(const char *text)
{
	const char *after = text + strspn(text, G_CSET_DIGITS);

	if (g_str_has_prefix(text, MOUNT "/") || g_str_equal(text, MOUNT))
		return text + strlen(MOUNT);
	if (after > text &&
	    (g_str_has_prefix(after, "::/") || g_str_has_prefix(after, ":perf_event:/")))
		return strchr(after, '/');
	return text;
}

/* A ".." stays, for the target to refuse. */
char *cgroup_plain_name(const char *typed)
{
	g_auto(GStrv) parts = g_strsplit(skip_prefix(typed), "/", -1);
	GString *name = g_string_new(NULL);

	for (char **part = parts; *part; part++)
		if (**part && !g_str_equal(*part, "."))
			g_string_append_printf(name, "%s%s", name->len ? "/" : "", *part);
	if (!name->len)
		g_string_append_c(name, '/');
	return g_string_free(name, false);
}
