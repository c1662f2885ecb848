// SPDX-License-Identifier: GPL-2.0
/* The letters after an event or a group, as in cycles:upp. */
#include "events/parser.h"

#define MODIFIERS		"ukhGHIpPSDeW"
#define UNSUPPORTED_MODIFIERS	"bRX"

bool modifiers_valid(const char *text, size_t length)
{
	return length && strspn(text, MODIFIERS UNSUPPORTED_MODIFIERS) >= length;
}

/* The first of u, k and h excludes the other two, and the first of G and H excludes the other. */
static void choose_level(struct event *event, char letter)
{
	struct perf_event_attr *attr = &event->attr;

	if (letter == 'G' || letter == 'H') {
		bool first = !event->guest_chosen;

		attr->exclude_guest = letter == 'H' && (first || attr->exclude_guest);
		attr->exclude_host = letter == 'G' && (first || attr->exclude_host);
		event->guest_chosen = true;
		return;
	}

	if (!attr->exclude_user && !attr->exclude_kernel && !attr->exclude_hv) {
		attr->exclude_user = 1;
		attr->exclude_kernel = 1;
		attr->exclude_hv = 1;
	}
	attr->exclude_user &= letter != 'u';
	attr->exclude_kernel &= letter != 'k';
	attr->exclude_hv &= letter != 'h';
}

static bool apply_modifier(struct parser *parser, struct parsed_event *parsed, const char *at)
{
	struct perf_event_attr *attr = &parsed->event.attr;

	switch (*at) {
	case 'p':
		if (attr->precise_ip == MAX_PRECISION)
			return parser_fail(parser, at, "precision ends at ppp; remove a p");
		attr->precise_ip++;
		break;
	case 'P':
		parsed->event.most_precise = true;
		break;
	case 'I':
		attr->exclude_idle = 1;
		break;
	case 'S':
		parsed->sample_read = true;
		break;
	case 'W':
		parsed->event.is_weak = true;
		break;
	case 'D':
		attr->pinned = 1;
		break;
	case 'e':
		attr->exclusive = 1;
		break;
	default:
		choose_level(&parsed->event, *at);
	}

	if ((*at == 'u' || *at == 'p') && !parsed->event.guest_chosen)
		attr->exclude_guest = 1;
	return true;
}

bool modifiers_apply(struct parser *parser, struct parsed_event *parsed, const char *text,
		     size_t length, bool of_group)
{
	/* As in perf: an event's own modifiers replace the default, a group's add to it. */
	if (!of_group)
		parsed->event.attr.exclude_guest = 0;

	for (const char *at = text; at < text + length; at++) {
		if (strchr(UNSUPPORTED_MODIFIERS, *at))
			return parser_fail(parser, at,
					   "perf's modifier '%c' is not supported; remove it", *at);
		if (!strchr(MODIFIERS, *at))
			return parser_fail(parser, at, "unknown modifier '%c'; choose from %s", *at,
					   MODIFIERS);
		if (*at != 'p' && memchr(text, *at, at - text))
			return parser_fail(parser, at, "modifier '%c' is given twice; remove one",
					   *at);
		if (!apply_modifier(parser, parsed, at))
			return false;
	}
	return true;
}
