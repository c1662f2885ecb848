// SPDX-License-Identifier: GPL-2.0
/* Makes the parser's events, and counts each against the limit. */
#include <perfnet/wire.h>

#include "events/parser.h"

bool parser_has_room(struct parser *parser, unsigned int more)
{
	if (more <= PERFNET_MAX_EVENTS - parser->nr_events)
		return true;
	return fail(parser->error, ERROR_USAGE, "more than the limit of %d events; choose fewer",
		    PERFNET_MAX_EVENTS);
}

static void event_free(void *data)
{
	struct event *event = data;

	if (!event)
		return;

	g_free(event->name);
	g_free(event->merged_name);
	g_free(event->group_name);
	g_free(event->filter);
	g_free(event->own_filter);
	g_free(event->cgroup);
	g_clear_pointer(&event->cpus, g_array_unref);
	g_free(event->system);
	g_free(event->format);
	g_free(event->unit);
	g_free(event);
}

GPtrArray *event_list_new(void)
{
	return g_ptr_array_new_with_free_func(event_free);
}

struct parsed_event *parser_add_event(struct parser *parser, GPtrArray *events, uint32_t type,
				      uint64_t config)
{
	struct parsed_event *parsed;

	if (!parser_has_room(parser, 1))
		return NULL;
	parser->nr_events++;

	parsed = g_new0(struct parsed_event, 1);
	parsed->event.attr.type = type;
	parsed->event.attr.config = config;
	parsed->event.attr.exclude_guest = 1;
	parsed->event.scale = 1;
	g_ptr_array_add(events, parsed);
	return parsed;
}

struct parsed_event *parser_add_copy(struct parser *parser, GPtrArray *events,
				     const struct parsed_event *old)
{
	struct parsed_event *parsed = parser_add_event(parser, events, 0, 0);
	struct event *event;

	if (!parsed)
		return NULL;

	*parsed = *old;
	event = &parsed->event;
	event->name = g_strdup(event->name);
	event->merged_name = g_strdup(event->merged_name);
	event->group_name = g_strdup(event->group_name);
	event->filter = g_strdup(event->filter);
	event->own_filter = g_strdup(event->own_filter);
	event->cgroup = g_strdup(event->cgroup);
	event->cpus = event->cpus ? g_array_ref(event->cpus) : NULL;
	event->system = g_strdup(event->system);
	event->format = g_strdup(event->format);
	event->unit = g_strdup(event->unit);
	return parsed;
}

void parsed_event_set_cpus(struct parsed_event *parsed, GArray *cpus)
{
	if (cpus)
		g_array_ref(cpus);
	g_clear_pointer(&parsed->event.cpus, g_array_unref);
	parsed->event.cpus = cpus;
}
