// SPDX-License-Identifier: GPL-2.0
/* Tracepoints, from the target's tracefs. */
#include <errno.h>
#include <fnmatch.h>

#include "events/parser.h"
#include "events/source.h"

#define TRACEPOINT_FIELDS	(PERF_SAMPLE_RAW | PERF_SAMPLE_PERIOD)

static bool is_glob(const char *pattern)
{
	return strpbrk(pattern, "*?[");
}

static bool find_id(const char *format, uint64_t *id)
{
	const char *line = strstr(format, "\nID: ");
	g_autofree char *digits = NULL;

	if (!line)
		return false;
	line += strlen("\nID: ");
	digits = g_strndup(line, strcspn(line, "\n"));
	return value_range(digits, 0, INT32_MAX, id, NULL);
}

/* libtraceevent, also in perf, prints %ld with the host's long, and so would drop the sign. */
static char *with_short_longs(const char *format)
{
	g_autoptr(GRegex) signed_long = g_regex_new("(%[-+ #0-9.*]*)l([di])", G_REGEX_RAW, 0, NULL);

	return g_regex_replace(signed_long, format, -1, 0, "\\1\\2", 0, NULL);
}

bool tracepoint_add_if_there(struct parser *parser, GPtrArray *events, const char *system,
			     const char *name)
{
	g_autofree char *format = NULL;
	struct parsed_event *parsed;
	uint64_t id;

	if (!source_read(parser->source, &format, parser->error, TRACING_ROOT "/%s/%s/format",
			 system, name))
		return false;
	if (!format)
		return true;
	if (!find_id(format, &id))
		return fail(parser->error, EPROTO, "the target's format of %s:%s has no ID", system,
			    name);

	parsed = parser_add_event(parser, events, PERF_TYPE_TRACEPOINT, id);
	if (!parsed)
		return false;
	parsed->event.name = g_strdup_printf("%s:%s", system, name);
	parsed->event.system = g_strdup(system);
	parsed->event.format = machine_of(parser->source->machine)->word == 4 ?
			       with_short_longs(format) : g_steal_pointer(&format);
	parsed->event.attr.sample_type = TRACEPOINT_FIELDS | PERF_SAMPLE_CPU;
	parsed->event.attr.sample_period = 1;
	return true;
}

/* Returns what matches @pattern among the tracepoints of @system or, for NULL, the systems. */
static GPtrArray *expand_glob(struct parser *parser, const char *system, const char *pattern)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) names = NULL;

	if (!is_glob(pattern)) {
		g_ptr_array_add(found, g_strdup(pattern));
		return g_steal_pointer(&found);
	}

	names = source_tracepoints(parser->source, system, parser->error);
	if (!names)
		return NULL;
	for (unsigned int i = 0; i < names->len; i++)
		if (!fnmatch(pattern, names->pdata[i], 0))
			g_ptr_array_add(found, g_steal_pointer(&names->pdata[i]));
	return g_steal_pointer(&found);
}

static bool add_from_system(struct parser *parser, GPtrArray *events, const char *system,
			    const char *pattern)
{
	g_autoptr(GPtrArray) names = expand_glob(parser, system, pattern);

	if (!names || !parser_has_room(parser, names->len))
		return false;

	for (unsigned int i = 0; i < names->len; i++)
		if (!tracepoint_add_if_there(parser, events, system, names->pdata[i]))
			return false;
	return true;
}

static bool explain_absence(struct parser *parser, const char *at, const char *system,
			    const char *name)
{
	g_autoptr(GPtrArray) systems = source_tracepoints(parser->source, NULL, parser->error);
	g_autoptr(GPtrArray) names = NULL;

	if (!systems)
		return false;
	if (!systems->len)
		return parser_fail(parser, at, "the target has no tracepoints; %s",
				   "its kernel needs CONFIG_EVENT_TRACING");
	if (is_glob(system))
		return parser_fail(parser, at, "no tracepoint matches %s:%s; see 'perfnet list'",
				   system, name);
	if (!g_ptr_array_find_with_equal_func(systems, system, g_str_equal, NULL))
		return parser_unknown(parser, at, "tracepoint system", system, systems);

	names = source_tracepoints(parser->source, system, parser->error);
	return names && parser_unknown(parser, at + strlen(system) + 1, "tracepoint", name, names);
}

bool tracepoint_add_exact(struct parser *parser, GPtrArray *events, const char *system,
			  const char *name)
{
	unsigned int before = events->len;

	if (!tracepoint_add_if_there(parser, events, system, name))
		return false;
	return events->len > before ||
	       fail(parser->error, ENOENT, "the target made probe %s but shows no format for it",
		    name);
}

bool tracepoint_add(struct parser *parser, GPtrArray *events, const char *at, const char *system,
		    const char *name)
{
	g_autoptr(GPtrArray) systems = NULL;
	unsigned int before = events->len;

	if (g_str_equal(system, "perfnet") && g_str_equal(name, "marker"))
		return marker_add(parser, events);

	if (g_str_has_prefix(system, "sdt_") && *parser->at == '@' && parser->source->find_sdt)
		return sdt_add(parser, events, system, name);

	systems = expand_glob(parser, NULL, system);
	if (!systems)
		return false;
	for (unsigned int i = 0; i < systems->len; i++)
		if (!add_from_system(parser, events, systems->pdata[i], name))
			return false;
	if (events->len == before && g_str_has_prefix(system, "sdt_") && parser->source->find_sdt)
		return sdt_add(parser, events, system, name);
	return events->len > before || explain_absence(parser, at, system, name);
}

/* This goes by the format, since a term may have changed the event's name. */
bool tracepoint_is(const struct event *event, const char *system, const char *name)
{
	g_autofree char *line = g_strdup_printf("name: %s\n", name);

	return !g_strcmp0(event->system, system) && g_str_has_prefix(event->format, line);
}

uint32_t event_field_offset(const struct event *event, const char *name)
{
	g_autofree char *field = g_strdup_printf(" %s;\toffset:", name);
	const char *found = strstr(event->format, field);

	return found ? (uint16_t)strtoul(found + strlen(field), NULL, 10) : UINT16_MAX;
}

struct parsed_event *marker_add(struct parser *parser, GPtrArray *events)
{
	struct parsed_event *parsed = parser_add_event(parser, events, PERF_TYPE_SOFTWARE,
						       PERF_COUNT_SW_BPF_OUTPUT);

	if (parsed) {
		parsed->event.role = EVENT_MARKER;
		parsed->event.name = g_strdup(MARKER_NAME);
		parsed->event.attr.sample_type = TRACEPOINT_FIELDS;
		parsed->event.attr.sample_period = 1;
	}
	return parsed;
}
