// SPDX-License-Identifier: GPL-2.0
/* The terms and named events that a PMU describes in sysfs. */
#include <errno.h>
#include <math.h>

#include "events/generic.h"
#include "events/parser.h"
#include "events/source.h"
#include "util/message.h"

#define MAX_DEFINITION_TERMS	64
#define MAX_UNIT		32

static bool refuse_pmu_file(struct parser *parser, const struct parsed_event *parsed,
			    const char *directory, const char *file)
{
	return fail(parser->error, EPROTO,
		    "cannot use the target's %s/%s/%s; give the bits with config= in its place",
		    parsed->pmu->name, directory, file);
}

static bool has_format(const struct pmu *pmu, const char *key)
{
	return g_ptr_array_find_with_equal_func(pmu->formats, key, g_str_equal, NULL);
}

static __u64 *config_field(struct perf_event_attr *attr, const char *name)
{
	if (g_str_equal(name, "config"))
		return &attr->config;
	if (g_str_equal(name, "config1"))
		return &attr->config1;
	return g_str_equal(name, "config2") ? &attr->config2 : NULL;
}

/* A format such as "config:0-7,32-35" gives a field and a mask. */
static __u64 *parse_format(char *text, struct perf_event_attr *attr, uint64_t *mask)
{
	g_autoptr(GArray) bits = g_array_new(false, false, sizeof(uint32_t));
	char *colon = strchr(text, ':');

	/* A list of bits has the syntax of a list of CPUs. */
	if (!colon || !value_cpus(colon + 1, bits, NULL) ||
	    g_array_index(bits, uint32_t, bits->len - 1) >= 64)
		return NULL;

	*mask = 0;
	for (unsigned int i = 0; i < bits->len; i++)
		*mask |= 1ULL << g_array_index(bits, uint32_t, i);
	*colon = '\0';
	return config_field(attr, text);
}

/* Spreads the bits of @value over the bits that are set in @mask, from the lowest. */
static uint64_t deposit_bits(uint64_t value, uint64_t mask)
{
	uint64_t result = 0;

	for (; mask; mask &= mask - 1, value >>= 1)
		if (value & 1)
			result |= mask & -mask;
	return result;
}

static bool apply_format(struct parser *parser, struct parsed_event *parsed,
			 const struct term *term)
{
	const char *text = g_hash_table_lookup(parsed->pmu->layouts, term->key);
	g_autofree char *copy = g_strdup(text);
	uint64_t mask, value;
	__u64 *field;

	if (!copy) {
		if (!source_read(parser->source, &copy, parser->error, PMU_ROOT "/%s/format/%s",
				 parsed->pmu->name, term->key))
			return false;
		g_hash_table_insert(parsed->pmu->layouts, g_strdup(term->key), g_strdup(copy));
	}

	field = copy ? parse_format(copy, &parsed->event.attr, &mask) : NULL;
	if (!field)
		return refuse_pmu_file(parser, parsed, "format", term->key);
	if (!term_number(parser, term, 0, UINT64_MAX >> (64 - __builtin_popcountll(mask)), &value))
		return false;
	*field |= deposit_bits(value, mask);
	return true;
}

static bool term_is_given(const GArray *terms, const char *key)
{
	for (unsigned int i = 0; i < terms->len; i++)
		if (g_str_equal(g_array_index(terms, struct term, i).key, key))
			return true;
	return false;
}

/* Applies one term of the sysfs definition of event @name. @terms are the user's. */
static bool apply_alias_term(struct parser *parser, struct parsed_event *parsed, const char *name,
			     const struct term *term, const GArray *terms)
{
	__u64 *field = config_field(&parsed->event.attr, term->key);
	uint64_t number;

	if (!g_strcmp0(term->value, "?"))
		return term_is_given(terms, term->key) ||
		       parser_fail(parser, term->at, "%s needs a parameter; add %s=VALUE", name,
				   term->key);
	if (has_format(parsed->pmu, term->key))
		return apply_format(parser, parsed, term);

	if (!term->value || !value_number(term->value, &number))
		return refuse_pmu_file(parser, parsed, "events", name);
	if (field) {
		*field |= number;
	} else if (!g_str_equal(term->key, "period")) {
		return refuse_pmu_file(parser, parsed, "events", name);
	} else if (!parsed->period && !parsed->freq) {
		parsed->period = number;
		parsed->rate_is_weak = true;
	}
	return true;
}

static bool read_event_file(struct parser *parser, const struct parsed_event *parsed,
			    const char *name, const char *suffix, char **text)
{
	return source_read(parser->source, text, parser->error, PMU_ROOT "/%s/events/%s%s",
			   parsed->pmu->name, name, suffix);
}

static bool load_unit(struct parser *parser, struct parsed_event *parsed, const char *name)
{
	g_autofree char *scale = NULL;
	g_autofree char *unit = NULL;

	if (!read_event_file(parser, parsed, name, ".scale", &scale) ||
	    !read_event_file(parser, parsed, name, ".unit", &unit))
		return false;

	if (scale)
		parsed->event.scale = g_ascii_strtod(scale, NULL);
	if (!isnormal(parsed->event.scale) || parsed->event.scale < 0 ||
	    parsed->event.scale > UINT32_MAX || (unit && strlen(unit) > MAX_UNIT))
		return refuse_pmu_file(parser, parsed, "events", name);

	g_free(parsed->event.unit);
	parsed->event.unit = unit ? escape(g_strstrip(unit)) : NULL;
	return true;
}

static bool apply_alias(struct parser *parser, struct parsed_event *parsed, const char *at,
			const char *name, const GArray *terms)
{
	g_autofree char *text = NULL;
	g_auto(GStrv) parts = NULL;

	if (!read_event_file(parser, parsed, name, "", &text))
		return false;
	if (!text)
		return refuse_pmu_file(parser, parsed, "events", name);

	parts = g_strsplit(text, ",", MAX_DEFINITION_TERMS);
	for (char **part = parts; *part; part++) {
		struct term term = { .at = at, .key = g_strstrip(*part) };

		term.value = strchr(term.key, '=');
		if (term.value)
			*term.value++ = '\0';
		if (!apply_alias_term(parser, parsed, name, &term, terms))
			return false;
	}
	return load_unit(parser, parsed, name);
}

/* Applies a term that names an event: the PMU's own, or a generic one on a core PMU. */
static bool apply_name(struct parser *parser, struct parsed_event *parsed, const struct term *term,
		       const char *word, const GArray *terms)
{
	const char *name;
	uint64_t config;
	uint32_t type;

	if (!pmu_load_events(parser, parsed->pmu))
		return false;

	name = pmu_find_event(parsed->pmu, word);
	if (name)
		return apply_alias(parser, parsed, term->at, name, terms);
	if (generic_find(word, &type, &config) && generic_needs_pmu(type) &&
	    (type == PERF_TYPE_RAW || pmu_is_core(parsed->pmu)))
		return pmu_make_generic(parser, parsed, type, config);
	if (word != term->key)
		return parser_unknown(parser, term->at, "event", word, parsed->pmu->events);
	return term_unknown(parser, parsed, term);
}

static bool apply_pmu_term(struct parser *parser, struct parsed_event *parsed,
			   const struct term *term, const GArray *terms)
{
	if (g_str_equal(term->key, "event") && term->value && g_ascii_isalpha(*term->value))
		return apply_name(parser, parsed, term, term->value, terms);
	if (has_format(parsed->pmu, term->key))
		return apply_format(parser, parsed, term);
	if (term->value)
		return term_unknown(parser, parsed, term);
	return apply_name(parser, parsed, term, term->key, terms);
}

bool pmu_apply_terms(struct parser *parser, struct parsed_event *parsed, const struct term *name,
		     const GArray *terms)
{
	struct pmu *pmu = parsed->pmu;

	if (!pmu->formats)
		pmu->formats = source_list(parser->source, parser->error, PMU_ROOT "/%s/format",
					   pmu->name);
	if (!pmu->formats || (name && !apply_name(parser, parsed, name, name->key, terms)))
		return false;

	for (unsigned int i = 0; i < terms->len; i++) {
		const struct term *term = &g_array_index(terms, struct term, i);

		if (!term_is_common(term) && !apply_pmu_term(parser, parsed, term, terms))
			return false;
	}
	return true;
}
