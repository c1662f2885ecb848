// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "trace/fields.h"
#include "util/message.h"

/* Once escaped, text is valid UTF-8 with no control characters. */
static void add_string(struct fields *fields, const char *text)
{
	g_autofree char *safe = escape(text);
	const char *c;

	if (!fields->json) {
		g_string_append(fields->out, safe);
		return;
	}

	g_string_append_c(fields->out, '"');
	for (c = safe; *c; c++) {
		if (*c == '"' || *c == '\\')
			g_string_append_c(fields->out, '\\');
		g_string_append_c(fields->out, *c);
	}
	g_string_append_c(fields->out, '"');
}

void fields_add_name(struct fields *fields, const char *name)
{
	if (fields->any)
		g_string_append_c(fields->out, fields->json ? ',' : ' ');
	fields->any = true;
	if (name) {
		add_string(fields, name);
		g_string_append_c(fields->out, fields->json ? ':' : '=');
	}
}

void fields_add_text(struct fields *fields, const char *name, const char *text)
{
	fields_add_name(fields, name);
	add_string(fields, text);
}

void fields_add_number(struct fields *fields, const char *name, u64 number, bool is_signed)
{
	fields_add_name(fields, name);
	if (is_signed)
		g_string_append_printf(fields->out, "%" PRId64, (int64_t)number);
	else
		g_string_append_printf(fields->out, "%" PRIu64, number);
}

void fields_add_address(struct fields *fields, const char *name, u64 address)
{
	fields_add_name(fields, name);
	g_string_append_printf(fields->out, fields->json ? "%" PRIu64 : "0x%" PRIx64, address);
}

void fields_add_bytes(struct fields *fields, const char *name, const u8 *bytes, size_t len)
{
	g_autoptr(GString) hex = g_string_new(NULL);

	while (len--)
		g_string_append_printf(hex, "%02x", *bytes++);
	fields_add_text(fields, name, hex->str);
}
