// SPDX-License-Identifier: GPL-2.0
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "util/message.h"

static int message_level;
static bool status_shown;
static char *message_subject;

G_LOCK_DEFINE_STATIC(diversion);
static message_fn *diversion;
static void *diversion_data;

void message_divert(message_fn *take, void *data)
{
	G_LOCK(diversion);
	diversion = take;
	diversion_data = data;
	G_UNLOCK(diversion);
}

void message_set_level(int level)
{
	message_level = level;
}

void message_set_subject(const char *subject)
{
	g_free(message_subject);
	message_subject = g_strdup_printf("%s: ", subject);
}

static bool is_printable(gunichar c)
{
	/* XML has no place for the two characters from U+FFFE on. */
	if (!g_unichar_validate(c) || (c | 1) == 0xffff)
		return false;

	switch (g_unichar_type(c)) {
	case G_UNICODE_CONTROL:
	case G_UNICODE_FORMAT:
	case G_UNICODE_LINE_SEPARATOR:
	case G_UNICODE_PARAGRAPH_SEPARATOR:
		return false;
	default:
		return true;
	}
}

static char *escape_text(const char *text, bool keep_newlines)
{
	GString *out = g_string_new(NULL);

	while (*text) {
		gunichar c = g_utf8_get_char_validated(text, -1);

		if (is_printable(c) || (keep_newlines && c == '\n')) {
			g_string_append_unichar(out, c);
			text = g_utf8_next_char(text);
		} else {
			g_string_append_printf(out, "\\x%02x", (unsigned char)*text++);
		}
	}
	return g_string_free(out, false);
}

char *escape(const char *text)
{
	return escape_text(text, false);
}

void message_clear_status(void)
{
	if (status_shown)
		fputs("\r\033[K", stderr);
	status_shown = false;
}

G_GNUC_PRINTF(2, 0) static void message_vprint(const char *end, const char *fmt, va_list args)
{
	g_autofree char *text = g_strdup_vprintf(fmt, args);
	g_autofree char *safe = escape_text(text, true);

	G_LOCK(diversion);
	if (diversion) {
		diversion(diversion_data, safe, !*end);
	} else {
		message_clear_status();
		fprintf(stderr, "perfnet: %s%s%s", message_subject ?: "", safe, end);
		status_shown = !*end;
	}
	G_UNLOCK(diversion);
}

void message_print(int min_level, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	if (message_level >= min_level)
		message_vprint("\n", fmt, args);
	va_end(args);
}

void message_status(const char *fmt, ...)
{
	va_list args;

	if (message_level < 0 || message_subject || !isatty(STDERR_FILENO))
		return;

	va_start(args, fmt);
	message_vprint("", fmt, args);
	va_end(args);
}

void sanitize_name(char *name)
{
	for (; *name; name++) {
		bool c1 = (guchar)name[0] == 0xc2 && ((guchar)name[1] & 0xe0) == 0x80;

		if (c1)
			*name++ = '?';
		if (c1 || g_ascii_iscntrl(*name))
			*name = '?';
	}
}
