// SPDX-License-Identifier: GPL-2.0
#include <glib.h>
#include <stdbool.h>

#include "ssh/scripts.h"
#include "util/embed.h"

/* The login shell may be csh or fish, so this has no newline, no ' and no !. */
#define BOOT	"printf \"\\001%s hello\\n\" \"$1\" >&2; " \
		"read -r pn_text && eval \"$(printf %b \"$pn_text\")\""

EMBED_TEXT(script_common, "userspace/ssh/common.sh");
EMBED_TEXT(script_user, "userspace/ssh/user.sh");
EMBED_TEXT(script_root, "userspace/ssh/root.sh");

char *scripts_boot(const char *token)
{
	return g_strconcat("exec sh -c '" BOOT "' sh ", token, NULL);
}

/* Escapes for printf's %b. A shell reads byte by byte, so comments and indents are left out. */
static char *as_one_line(const char *prelude, const char *script)
{
	g_autofree char *text = g_strconcat(prelude, script_common, script, NULL);
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	GString *out = g_string_new(NULL);

	for (char **line = lines; *line; line++) {
		const char *c = g_strchug(*line);

		if (!*c || *c == '#')
			continue;
		for (; *c; c++) {
			if (*c == '\\')
				g_string_append_c(out, '\\');
			g_string_append_c(out, *c);
		}
		g_string_append(out, "\\n");
	}
	return g_string_free(g_string_append_c(out, '\n'), false);
}

char *scripts_user(void)
{
	return as_one_line("pn_boot='" BOOT "'\n", script_user);
}

char *scripts_root(void)
{
	return as_one_line("", script_root);
}
