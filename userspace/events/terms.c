// SPDX-License-Identifier: GPL-2.0
/* The terms that any event takes. */
#include "events/parser.h"
#include "options/spelling.h"

enum term_kind {
	TERM_CONFIG,
	TERM_CONFIG1,
	TERM_CONFIG2,
	TERM_NAME,
	TERM_PERCORE,
	TERM_PERIOD,
	TERM_FREQ,
	TERM_CALL_GRAPH,
	TERM_STACK_SIZE,
	TERM_MAX_STACK,
	TERM_BRANCH_TYPE,
	TERM_INHERIT,
	TERM_NO_INHERIT,
	TERM_UNSUPPORTED,		/* perf has it, perfnet does not */
	TERM_OTHER,
};

static const struct {
	const char *name;
	uint64_t min, max;	/* both 0 for a term whose value is text */
} term_specs[TERM_UNSUPPORTED] = {
	[TERM_CONFIG]		= { "config", 0, UINT64_MAX },
	[TERM_CONFIG1]		= { "config1", 0, UINT64_MAX },
	[TERM_CONFIG2]		= { "config2", 0, UINT64_MAX },
	[TERM_NAME]		= { "name", 0, 0 },
	[TERM_PERCORE]		= { "percore", 0, 1 },
	[TERM_PERIOD]		= { "period", 1, INT64_MAX },
	[TERM_FREQ]		= { "freq", 1, INT64_MAX },
	[TERM_CALL_GRAPH]	= { "call-graph", 0, 0 },
	[TERM_STACK_SIZE]	= { "stack-size", 1, MAX_STACK_SIZE },
	[TERM_MAX_STACK]	= { "max-stack", 1, UINT16_MAX },
	[TERM_BRANCH_TYPE]	= { "branch_type", 0, 0 },
	[TERM_INHERIT]		= { "inherit", 0, 1 },
	[TERM_NO_INHERIT]	= { "no-inherit", 0, 1 },
};

static const char *const unsupported_terms[] = {
	"aux-action", "aux-output", "aux-sample-size", "config3", "metric-id", "no-overwrite",
	"nr", "overwrite", "time", NULL
};

static enum term_kind kind_of(const struct term *term)
{
	for (enum term_kind kind = 0; kind < TERM_UNSUPPORTED; kind++)
		if (g_str_equal(term->key, term_specs[kind].name))
			return kind;
	return g_strv_contains(unsupported_terms, term->key) ? TERM_UNSUPPORTED : TERM_OTHER;
}

bool term_is_common(const struct term *term)
{
	return kind_of(term) != TERM_OTHER;
}

static bool bad_value(struct parser *parser, const struct term *term, const GError *cause)
{
	return parser_fail(parser, term->at, "bad value for '%s': %s", term->key, cause->message);
}

bool term_number(struct parser *parser, const struct term *term, uint64_t min, uint64_t max,
		 uint64_t *number)
{
	g_autoptr(GError) cause = NULL;

	return value_range(term->value ?: "1", min, max, number, &cause) ||
	       bad_value(parser, term, cause);
}

bool term_unknown(struct parser *parser, const struct parsed_event *parsed, const struct term *term)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autoptr(GString) all = g_string_new("choose from");
	g_autofree char *hint = NULL;

	if (parsed->pmu && parsed->pmu->formats)
		g_ptr_array_extend(names, parsed->pmu->formats, NULL, NULL);
	for (enum term_kind kind = 0; kind < TERM_UNSUPPORTED; kind++)
		g_ptr_array_add(names, (void *)term_specs[kind].name);
	for (unsigned int i = 0; i < names->len; i++)
		g_string_append_printf(all, "%s %s", i ? "," : "", (char *)names->pdata[i]);
	if (parsed->pmu && parsed->pmu->events)
		g_ptr_array_extend(names, parsed->pmu->events, NULL, NULL);

	hint = spelling_hint(term->key, names, all->str);
	return parser_fail(parser, term->at, "unknown term '%s'; %s", term->key, hint);
}

static bool apply_text(struct parser *parser, struct parsed_event *parsed, const struct term *term)
{
	const char *value = term->value ?: "";
	bool off = g_str_equal(value, "no");
	g_autoptr(GError) cause = NULL;

	switch (kind_of(term)) {
	case TERM_CALL_GRAPH:
		parsed->has_callgraph = true;
		parsed->callgraph.mode = CALLGRAPH_NONE;
		return off || value_callgraph(value, &parsed->callgraph, &cause) ||
		       bad_value(parser, term, cause);
	case TERM_BRANCH_TYPE:
		parsed->has_branches = true;
		parsed->branches = 0;
		return off || value_branches(value, &parsed->branches, &cause) ||
		       bad_value(parser, term, cause);
	default:
		if (!*value)
			return parser_fail(parser, term->at, "give a name, as in name=misses");
		g_free(parsed->event.name);
		parsed->event.name = g_strdup(value);
		return true;
	}
}

static void store_number(struct parsed_event *parsed, enum term_kind kind, uint64_t number)
{
	switch (kind) {
	case TERM_CONFIG:
		parsed->event.attr.config = number;
		break;
	case TERM_CONFIG1:
		parsed->event.attr.config1 = number;
		break;
	case TERM_CONFIG2:
		parsed->event.attr.config2 = number;
		break;
	case TERM_PERCORE:
		parsed->event.percore = number;
		break;
	case TERM_PERIOD:
	case TERM_FREQ:
		parsed->period = kind == TERM_PERIOD ? number : 0;
		parsed->freq = kind == TERM_FREQ ? number : 0;
		break;
	case TERM_STACK_SIZE:
		parsed->stack_size = (number + 7) & ~7U;
		break;
	case TERM_MAX_STACK:
		parsed->max_stack = number;
		break;
	default:
		parsed->has_inherit = true;
		parsed->inherit = (kind == TERM_INHERIT) == !!number;
	}
}

bool term_apply(struct parser *parser, struct parsed_event *parsed, const struct term *term)
{
	enum term_kind kind = kind_of(term);
	uint64_t number;

	if (kind >= TERM_UNSUPPORTED)
		return parser_fail(parser, term->at, "perf's term '%s' is not supported; remove it",
				   term->key);
	if (parser->counting && kind > TERM_PERIOD)
		return parser_fail(parser, term->at, "stat takes no samples; remove '%s'",
				   term->key);
	/* With config=, perf.data would describe one tracepoint and hold samples of another. */
	if (kind == TERM_CONFIG && parsed->event.attr.type == PERF_TYPE_TRACEPOINT)
		return parser_fail(parser, term->at, "a tracepoint's name sets config; remove it");

	if (!term_specs[kind].max)
		return apply_text(parser, parsed, term);
	if (!term_number(parser, term, term_specs[kind].min, term_specs[kind].max, &number))
		return false;
	store_number(parsed, kind, number);
	return true;
}
