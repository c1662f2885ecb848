// SPDX-License-Identifier: GPL-2.0
/*
 * perf's event syntax:
 *
 *	list	= item { "," item }
 *	item	= event | [ word ] "{" event { "," event } "}" [ ":" modifiers ]
 *	event	= probe | head [ "/" [ term { "," term } ] "/" ] [ ":" modifiers ]
 *	head	= word | word ":" word | "mem:" address [ "/" length ] [ ":" access ]
 *	term	= word [ "=" value ]
 *
 * After the closing slash, the colon may be left out.
 */
#include "events/generic.h"
#include "events/parser.h"

#define WORD_CHARS	LETTERS G_CSET_DIGITS "_-.*?[]!"

/* One event's text. A glob, or a name that several PMUs know, makes many drafts of it. */
struct phrase {
	const char *start;
	char *word;
	bool names_pmu;		/* @word is a PMU, or a pattern for some */
	bool names_pmu_event;
	GArray *terms;
	const char *slash;	/* the one before the terms, or NULL */
	const char *tail;	/* what follows them */
	GPtrArray *drafts;
};

static void skip_blanks(struct parser *parser)
{
	parser->at += strspn(parser->at, BLANKS);
}

static bool take(struct parser *parser, char c)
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
		return take_span(parser, length);
	parser_fail(parser, parser->at, "expected %s", expected);
	return NULL;
}

static char *take_value(struct parser *parser)
{
	const char *close;
	char *value;

	if (!take(parser, '\''))
		return take_span(parser, strcspn(parser->at, ",/{}" BLANKS));

	close = strchr(parser->at, '\'');
	if (!close) {
		parser_fail(parser, parser->at - 1, "this quote is never closed");
		return NULL;
	}
	value = take_span(parser, close - parser->at);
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
	if (!take(parser, '='))
		return true;
	term->value = take_value(parser);
	return term->value;
}

static bool parse_terms(struct parser *parser, struct phrase *phrase)
{
	if (!take(parser, '/'))
		return true;
	phrase->slash = parser->at - 1;
	if (take(parser, '/'))
		return true;

	do {
		skip_blanks(parser);
		if (!parse_term(parser, phrase->terms))
			return false;
		skip_blanks(parser);
	} while (take(parser, ','));

	return take(parser, '/') ||
	       parser_fail(parser, parser->at, "expected ',' or a closing '/'");
}

static bool parse_modifiers(struct parser *parser, GPtrArray *drafts, bool of_group)
{
	size_t length = strspn(parser->at, LETTERS);

	if (!length)
		return parser_fail(parser, parser->at, "expected a modifier such as u or k");

	for (unsigned int i = 0; i < drafts->len; i++)
		if (!modifiers_apply(parser, drafts->pdata[i], parser->at, length, of_group))
			return false;
	parser->at += length;
	return true;
}

static bool parse_tracepoint(struct parser *parser, struct phrase *phrase)
{
	g_autofree char *name = take_word(parser, "a tracepoint's name");

	return name && tracepoint_add(parser, phrase->drafts, phrase->start, phrase->word, name);
}

static bool resolve_in_sysfs(struct parser *parser, struct phrase *phrase)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	bool has_terms = *parser->at == '/';

	if (has_terms && !pmu_add_matching(parser, phrase->drafts, phrase->word))
		return false;
	phrase->names_pmu = phrase->drafts->len;
	if (phrase->names_pmu)
		return true;

	if (!pmu_add_named(parser, phrase->drafts, phrase->word))
		return false;
	phrase->names_pmu_event = phrase->drafts->len;
	if (phrase->names_pmu_event)
		return true;

	generic_all_names(names);
	pmu_known_names(parser, names);
	for (unsigned int i = 0; has_terms && i < parser->pmus->len; i++)
		g_ptr_array_add(names, g_strdup(((struct pmu *)parser->pmus->pdata[i])->name));
	return parser_unknown(parser, phrase->start, has_terms ? "PMU or event" : "event",
			      phrase->word, names);
}

static bool parse_head(struct parser *parser, struct phrase *phrase)
{
	uint64_t config;
	uint32_t type;

	phrase->word = take_word(parser, "an event such as cycles or sched:sched_switch");
	if (!phrase->word)
		return false;

	if (g_str_equal(phrase->word, "mem") && take(parser, ':'))
		return breakpoint_parse(parser, phrase->drafts);
	if (generic_find(phrase->word, &type, &config))
		return pmu_add_generic(parser, phrase->drafts, type, config);
	if (*parser->at == ':' &&
	    !modifiers_valid(parser->at + 1, strspn(parser->at + 1, WORD_CHARS))) {
		parser->at++;
		return parse_tracepoint(parser, phrase);
	}
	return resolve_in_sysfs(parser, phrase);
}

/* The common terms go first, as config= replaces bits that the PMU's own terms add to. */
static bool apply_terms(struct parser *parser, const struct phrase *phrase, struct draft *draft)
{
	const struct term name = { .at = phrase->start, .key = phrase->word };
	bool from_sysfs = phrase->names_pmu || phrase->names_pmu_event;

	for (unsigned int i = 0; i < phrase->terms->len; i++) {
		const struct term *term = &g_array_index(phrase->terms, struct term, i);

		if (term_is_common(term)) {
			if (!term_apply(parser, draft, term))
				return false;
		} else if (!from_sysfs) {
			return term_unknown(parser, draft, term);
		}
	}
	return !from_sysfs ||
	       pmu_apply_terms(parser, draft, phrase->names_pmu ? NULL : &name, phrase->terms);
}

/* The text as typed, with the PMU put in where that alone tells the drafts apart. */
static char *make_name(const struct parser *parser, const struct phrase *phrase,
		       const struct draft *draft)
{
	const char *modifiers = phrase->tail + (*phrase->tail == ':');

	if (!draft->pmu || phrase->drafts->len == 1)
		return g_strndup(phrase->start, parser->at - phrase->start);
	if (phrase->names_pmu)
		return g_strdup_printf("%s%.*s", draft->pmu->name,
				       (int)(parser->at - phrase->slash), phrase->slash);
	return g_strdup_printf("%s/%s/%.*s", draft->pmu->name, phrase->word,
			       (int)(parser->at - modifiers), modifiers);
}

static bool parse_phrase(struct parser *parser, struct phrase *phrase)
{
	if (!parse_head(parser, phrase) || !parse_terms(parser, phrase))
		return false;

	phrase->tail = parser->at;
	if ((take(parser, ':') || (phrase->slash && g_ascii_isalpha(*parser->at))) &&
	    !parse_modifiers(parser, phrase->drafts, false))
		return false;

	for (unsigned int i = 0; i < phrase->drafts->len; i++) {
		struct draft *draft = phrase->drafts->pdata[i];

		if (draft->event.role == EVENT_MARKER &&
		    (phrase->slash || parser->at != phrase->tail))
			return parser_fail(parser, phrase->slash ?: phrase->tail,
					   MARKER_NAME " takes no terms or modifiers; remove them");
		if (!apply_terms(parser, phrase, draft))
			return false;
		if (!draft->event.name)
			draft->event.name = make_name(parser, phrase, draft);
	}
	return true;
}

static bool parse_event(struct parser *parser, GPtrArray *drafts)
{
	struct phrase phrase = {
		.start = parser->at,
		.terms = g_array_new(false, true, sizeof(struct term)),
		.drafts = drafts_new(),
	};
	bool ok;

	g_array_set_clear_func(phrase.terms, term_clear);
	ok = probe_is_next(parser) ? probe_parse(parser, drafts) : parse_phrase(parser, &phrase);

	g_ptr_array_extend_and_steal(drafts, phrase.drafts);
	g_array_unref(phrase.terms);
	g_free(phrase.word);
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
	return last->role != EVENT_MARKER ||
	       parser_fail(parser, start, MARKER_NAME " cannot be in a group; name it on its own");
}

static bool parse_group(struct parser *parser, GPtrArray *drafts, size_t name_length)
{
	g_autofree char *name = take_span(parser, name_length);
	g_autoptr(GPtrArray) members = drafts_new();

	parser->at++;
	do {
		if (!parse_member(parser, members))
			return false;
	} while (take(parser, ','));

	if (!take(parser, '}'))
		return parser_fail(parser, parser->at, "expected ',' or a closing '}'");
	if (take(parser, ':') && !parse_modifiers(parser, members, true))
		return false;
	skip_blanks(parser);
	return groups_add(parser, drafts, members, name);
}

bool syntax_parse(struct parser *parser, const char *text, GPtrArray *drafts)
{
	if (!parser_begin(parser, text))
		return false;

	do {
		size_t length;

		skip_blanks(parser);
		length = strspn(parser->at, WORD_CHARS);
		if (!(parser->at[length] == '{' ? parse_group(parser, drafts, length) :
						  parse_event(parser, drafts)))
			return false;
	} while (take(parser, ','));

	return !*parser->at || parser_fail(parser, parser->at, "expected ',' or the end");
}
