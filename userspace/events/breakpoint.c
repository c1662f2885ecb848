// SPDX-License-Identifier: GPL-2.0
/* Hardware breakpoints: mem:ADDRESS[/LENGTH][:ACCESS]. */
#include <linux/hw_breakpoint.h>

#include "events/parser.h"

static bool take_number(struct parser *parser, uint64_t *number)
{
	g_autofree char *text = parser_take(parser, strspn(parser->at, LETTERS G_CSET_DIGITS));

	return value_number(text, number) ||
	       parser_fail(parser, parser->at - strlen(text), "expected a number such as 0x1000");
}

static bool parse_access(struct parser *parser, uint32_t *access)
{
	const char *start = parser->at;

	*access = HW_BREAKPOINT_RW;
	if (*start != ':' || !strspn(start + 1, "rwx"))
		return true;

	*access = 0;
	for (parser->at++; strspn(parser->at, "rwx"); parser->at++)
		*access |= *parser->at == 'r' ? HW_BREAKPOINT_R :
			   *parser->at == 'w' ? HW_BREAKPOINT_W : HW_BREAKPOINT_X;

	if ((*access & HW_BREAKPOINT_X) && *access != HW_BREAKPOINT_X)
		return parser_fail(parser, start + 1, "x goes without r and w; use two events");
	return true;
}

bool breakpoint_parse(struct parser *parser, GPtrArray *events)
{
	bool long_is_8 = !g_strcmp0(parser->source->machine, "x86_64");
	uint64_t address, length = 0;
	struct parsed_event *parsed;
	uint32_t access;

	if (!take_number(parser, &address))
		return false;
	if (parser->at[0] == '/' && g_ascii_isdigit(parser->at[1])) {
		const char *at = ++parser->at;

		if (!take_number(parser, &length))
			return false;
		if (!length)
			return parser_fail(parser, at, "give a length of 1, 2, 4 or 8 bytes");
	}
	if (!parse_access(parser, &access))
		return false;

	parsed = parser_add_event(parser, events, PERF_TYPE_BREAKPOINT, 0);
	if (!parsed)
		return false;

	/* For an execute breakpoint, x86 wants the size of a long, and others the instruction's. */
	if (!length)
		length = access == HW_BREAKPOINT_X && long_is_8 ? 8 : 4;
	parsed->event.attr.bp_addr = address;
	parsed->event.attr.bp_len = length;
	parsed->event.attr.bp_type = access;
	parsed->event.attr.sample_period = 1;
	return true;
}
