// SPDX-License-Identifier: GPL-2.0
/*
 * perf's event syntax:
 *
 *	list	= item { "," item }
 *	item	= event | [ word ] "{" event { "," event } "}" [ ":" modifiers ]
 *	event	= probe | head [ "/" [ term { "," term } ] "/" ] [ ":" modifiers ]
 *	head	= word | word ":" word [ "@" path ] | "mem:" address [ "/" length ] [ ":" access ]
 *	term	= word [ "=" value ]
 *
 * After the closing slash, the colon may be left out.
 */
#include "events/generic.h"
#include "events/parser.h"

/* One event's text. A glob, or a name that several PMUs know, makes many events of it. */
struct event_text {
	const char *start;
	char *word;
	bool names_pmu;		/* @word is a PMU, or a pattern for some */
	bool names_pmu_event;
	GArray *terms;
	const char *slash;	/* the slash before the terms, or NULL */
	const char *tail;	/* what follows the terms */
	GPtrArray *events;
};

static void skip_blanks(struct parser *parser)
{
	parser->at += strspn(parser->at, BLANKS);
}

static bool take_char(struct parser *parser, char c)
{
	if (*parser->at != c)
		return false;
	parser->at++;
	return true;
}

static char *take_word(struct parser *parser, const char *expected)
{
	size_t length = strspn(parser->at, WORD_CHARS);

	if (length && *parser->at != '.')
		return parser_take(parser, length);
	parser_fail(parser, parser->at, "expected %s", expected);
	return NULL;
}

static char *take_value(struct parser *parser)
{
	const char *close;
	char *value;

	if (!take_char(parser, '\''))
		return parser_take(parser, strcspn(parser->at, ",/{}" BLANKS));

	close = strchr(parser->at, '\'');
	if (!close) {
		parser_fail(parser, parser->at - 1, "this quote is never closed");
		return NULL;
	}
	value = parser_take(parser, close - parser->at);
	parser->at++;
	return value;
}

static void term_clear(void *data)
{
	struct term *term = data;

	g_free(term->key);
	g_free(term->value);
}

static bool parse_term(struct parser *parser, GArray *terms)
{
	struct term *term;

	g_array_set_size(terms, terms->len + 1);
	term = &g_array_index(terms, struct term, terms->len - 1);
	term->at = parser->at;
	term->key = take_word(parser, "a term such as period=1000");
	if (!term->key)
		return false;
	if (!take_char(parser, '='))
		return true;
	term->value = take_value(parser);
	return term->value;
}

static bool parse_terms(struct parser *parser, struct event_text *text)
{
	if (!take_char(parser, '/'))
		return true;
	text->slash = parser->at - 1;
	if (take_char(parser, '/'))
		return true;

	do {
		skip_blanks(parser);
		if (!parse_term(parser, text->terms))
			return false;
		skip_blanks(parser);
	} while (take_char(parser, ','));

	return take_char(parser, '/') ||
	       parser_fail(parser, parser->at, "expected ',' or a closing '/'");
}

static bool parse_modifiers(struct parser *parser, GPtrArray *events, bool of_group)
{
	size_t length = strspn(parser->at, LETTERS);

	if (!length)
		return parser_fail(parser, parser->at, "expected a modifier such as u or k");

	for (unsigned int i = 0; i < events->len; i++)
		if (!modifiers_apply(parser, events->pdata[i], parser->at, length, of_group))
			return false;
	parser->at += length;
	return true;
}

static bool parse_tracepoint(struct parser *parser, struct event_text *text)
{
	g_autofree char *name = take_word(parser, "a tracepoint's name");

	return name && tracepoint_add(parser, text->events, text->start, text->word, name);
}

static bool resolve_in_sysfs(struct parser *parser, struct event_text *text)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	bool has_terms = *parser->at == '/';

	if (has_terms && !pmu_add_matching(parser, text->events, text->word))
		return false;
	text->names_pmu = text->events->len;
	if (text->names_pmu)
		return true;

	if (!pmu_add_named(parser, text->events, text->word))
		return false;
	text->names_pmu_event = text->events->len;
	if (text->names_pmu_event)
		return true;

	generic_all_names(names);
	pmu_known_names(parser, names);
	for (unsigned int i = 0; has_terms && i < parser->pmus->len; i++)
		g_ptr_array_add(names, g_strdup(((struct pmu *)parser->pmus->pdata[i])->name));
	return parser_unknown(parser, text->start, has_terms ? "PMU or event" : "event",
			      text->word, names);
}

static bool add_tool(struct parser *parser, struct event_text *text, enum tool tool)
{
	struct parsed_event *parsed;

	if (!parser->counting)
		return parser_fail(parser, text->start, "%s takes no samples; use stat",
				   text->word);
	parsed = parser_add_event(parser, text->events, PERF_TYPE_MAX, tool);
	if (parsed) {
		parsed->event.role = EVENT_TOOL;
		parsed->event.unit = g_strdup("ns");
	}
	return parsed;
}

static bool parse_head(struct parser *parser, struct event_text *text)
{
	uint64_t config;
	uint32_t type;

	text->word = take_word(parser, "an event such as cycles or sched:sched_switch");
	if (!text->word)
		return false;

	if (g_str_equal(text->word, "mem") && take_char(parser, ':'))
		return breakpoint_parse(parser, text->events);
	for (enum tool tool = 0; tool < NR_TOOLS; tool++)
		if (g_str_equal(text->word, generic_tools[tool]))
			return add_tool(parser, text, tool);
	if (generic_find(text->word, &type, &config))
		return pmu_add_generic(parser, text->events, type, config);
	if (*parser->at == ':' &&
	    !modifiers_valid(parser->at + 1, strspn(parser->at + 1, WORD_CHARS))) {
		parser->at++;
		return parse_tracepoint(parser, text);
	}
	return resolve_in_sysfs(parser, text);
}

/* The common terms go first, as config= replaces bits that the PMU's own terms add to. */
static bool apply_terms(struct parser *parser, const struct event_text *text,
			struct parsed_event *parsed)
{
	const struct term name = { .at = text->start, .key = text->word };
	bool from_sysfs = text->names_pmu || text->names_pmu_event;

	for (unsigned int i = 0; i < text->terms->len; i++) {
		const struct term *term = &g_array_index(text->terms, struct term, i);

		if (term_is_common(term)) {
			if (!term_apply(parser, parsed, term))
				return false;
		} else if (!from_sysfs) {
			return term_unknown(parser, parsed, term);
		}
	}
	return !from_sysfs ||
	       pmu_apply_terms(parser, parsed, text->names_pmu ? NULL : &name, text->terms);
}

/* An event's name is its text as typed, with the PMU put in if the text made several events. */
static char *make_name(const struct parser *parser, const struct event_text *text,
		       const struct parsed_event *parsed)
{
	const char *modifiers = text->tail + (*text->tail == ':');

	if (!parsed->pmu || (text->events->len == 1 && !parser->pmu_filter))
		return g_strndup(text->start, parser->at - text->start);
	if (text->names_pmu)
		return g_strdup_printf("%s%.*s", parsed->pmu->name,
				       (int)(parser->at - text->slash), text->slash);
	return g_strdup_printf("%s/%s/%.*s", parsed->pmu->name, text->word,
			       (int)(parser->at - modifiers), modifiers);
}

static bool parse_event_text(struct parser *parser, struct event_text *text)
{
	if (!parse_head(parser, text) || !parse_terms(parser, text))
		return false;

	text->tail = parser->at;
	if ((take_char(parser, ':') || (text->slash && g_ascii_isalpha(*parser->at))) &&
	    !parse_modifiers(parser, text->events, false))
		return false;

	for (unsigned int i = 0; i < text->events->len; i++) {
		struct parsed_event *parsed = text->events->pdata[i];

		if (parsed->event.role == EVENT_MARKER &&
		    (text->slash || parser->at != text->tail))
			return parser_fail(parser, text->slash ?: text->tail,
					   MARKER_NAME " takes no terms or modifiers; remove them");
		if (!apply_terms(parser, text, parsed))
			return false;
		if (parsed->pmu && text->events->len > 1)
			parsed->event.merged_name = g_strdup(parsed->event.name) ?:
				g_strndup(text->start, parser->at - text->start);
		if (!parsed->event.name)
			parsed->event.name = make_name(parser, text, parsed);
	}
	return true;
}

static bool parse_event(struct parser *parser, GPtrArray *events)
{
	struct event_text text = {
		.start = parser->at,
		.terms = g_array_new(false, true, sizeof(struct term)),
		.events = event_list_new(),
	};
	bool ok;

	g_array_set_clear_func(text.terms, term_clear);
	ok = probe_is_next(parser) ? probe_parse(parser, events) : parse_event_text(parser, &text);

	g_ptr_array_extend_and_steal(events, text.events);
	g_array_unref(text.terms);
	g_free(text.word);
	skip_blanks(parser);
	return ok;
}

static bool parse_member(struct parser *parser, GPtrArray *members)
{
	const struct event *last;
	const char *start;

	skip_blanks(parser);
	start = parser->at;
	if (!parse_event(parser, members))
		return false;

	last = members->pdata[members->len - 1];
	return last->role == EVENT_USER ||
	       parser_fail(parser, start, "%s cannot be in a group; name it on its own",
			   last->name);
}

static bool parse_group(struct parser *parser, GPtrArray *events, size_t name_length)
{
	g_autofree char *name = parser_take(parser, name_length);
	g_autoptr(GPtrArray) members = event_list_new();

	parser->at++;
	do {
		if (!parse_member(parser, members))
			return false;
	} while (take_char(parser, ','));

	if (!take_char(parser, '}'))
		return parser_fail(parser, parser->at, "expected ',' or a closing '}'");
	if (take_char(parser, ':') && !parse_modifiers(parser, members, true))
		return false;
	skip_blanks(parser);
	return groups_add(parser, events, members, name);
}

bool syntax_parse(struct parser *parser, const char *text, GPtrArray *events)
{
	if (!parser_begin(parser, text))
		return false;

	do {
		size_t length;

		skip_blanks(parser);
		if (parser->tracing && syscalls_take(parser)) {
			skip_blanks(parser);
			continue;
		}
		length = strspn(parser->at, WORD_CHARS);
		if (!(parser->at[length] == '{' ? parse_group(parser, events, length) :
						  parse_event(parser, events)))
			return false;
	} while (take_char(parser, ','));

	return !*parser->at || parser_fail(parser, parser->at, "expected ',' or the end");
}
