// SPDX-License-Identifier: GPL-2.0
/* The parser's state, and errors that point into its text. */
#include "events/parser.h"
#include "options/spelling.h"
#include "util/message.h"

/* An error quotes this many bytes on either side of its position. */
#define CONTEXT		48

void parser_clear(struct parser *parser)
{
	g_clear_pointer(&parser->cores, g_ptr_array_unref);
	g_clear_pointer(&parser->pmus, g_ptr_array_unref);
	g_clear_pointer(&parser->probes, g_hash_table_unref);
	g_clear_pointer(&parser->syscalls, g_free);
	g_clear_pointer(&parser->pmu_filter, g_free);
}

/* Refuses control characters: the text ends up in names, and in lines that the kernel parses. */
bool parser_begin(struct parser *parser, const char *text)
{
	parser->text = text;
	parser->at = text;
	parser->excludes_syscalls = false;

	for (const char *at = text; *at; at++)
		if (g_ascii_iscntrl(*at) && *at != '\t')
			return parser_fail(parser, at, "a control character; remove it");
	return true;
}

static char *escape_part(const char *text, size_t length)
{
	g_autofree char *part = g_strndup(text, length);

	return escape(part);
}

bool parser_fail(struct parser *parser, const char *at, const char *fmt, ...)
{
	size_t lead = MIN(at - parser->text, CONTEXT);
	g_autofree char *before = escape_part(at - lead, lead);
	g_autofree char *after = escape_part(at, CONTEXT);
	g_autofree char *sentence = NULL;
	g_autofree char *safe = NULL;
	va_list args;

	va_start(args, fmt);
	sentence = g_strdup_vprintf(fmt, args);
	va_end(args);
	safe = escape(sentence);

	/* In a lone word there is nothing to point at. */
	if (at == parser->text && !strpbrk(at, ",:/{} "))
		return fail(parser->error, ERROR_USAGE, "%s", safe);
	return fail(parser->error, ERROR_USAGE, "%s\n  %s%s\n  %*s^", safe, before, after,
		    (int)g_utf8_strlen(before, -1), "");
}

bool parser_unknown(struct parser *parser, const char *at, const char *kind, const char *word,
		    const GPtrArray *names)
{
	g_autofree char *hint = spelling_hint(word, names, "'perfnet list' shows what there is");

	return parser_fail(parser, at, "unknown %s '%s'; %s", kind, word, hint);
}
