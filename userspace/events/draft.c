// SPDX-License-Identifier: GPL-2.0
/* Drafts: events in the making, counted against the limit as they are made. */
#include <perfnet/wire.h>

#include "events/parser.h"

bool parser_has_room(struct parser *parser, unsigned int more)
{
	if (more <= PERFNET_MAX_EVENTS - parser->drafts)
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
	g_free(event->group_name);
	g_free(event->filter);
	g_free(event->cgroup);
	g_clear_pointer(&event->cpus, g_array_unref);
	g_free(event->system);
	g_free(event->format);
	g_free(event->unit);
	g_free(event);
}

GPtrArray *drafts_new(void)
{
	return g_ptr_array_new_with_free_func(event_free);
}

struct draft *draft_add(struct parser *parser, GPtrArray *drafts, uint32_t type, uint64_t config)
{
	struct draft *draft;

	if (!parser_has_room(parser, 1))
		return NULL;
	parser->drafts++;

	draft = g_new0(struct draft, 1);
	draft->event.attr.type = type;
	draft->event.attr.config = config;
	draft->event.attr.exclude_guest = 1;
	draft->event.scale = 1;
	g_ptr_array_add(drafts, draft);
	return draft;
}

struct draft *draft_add_copy(struct parser *parser, GPtrArray *drafts, const struct draft *old)
{
	struct draft *draft = draft_add(parser, drafts, 0, 0);
	struct event *event;

	if (!draft)
		return NULL;

	*draft = *old;
	event = &draft->event;
	event->name = g_strdup(event->name);
	event->group_name = g_strdup(event->group_name);
	event->filter = g_strdup(event->filter);
	event->cgroup = g_strdup(event->cgroup);
	event->cpus = event->cpus ? g_array_ref(event->cpus) : NULL;
	event->system = g_strdup(event->system);
	event->format = g_strdup(event->format);
	event->unit = g_strdup(event->unit);
	return draft;
}

void draft_set_cpus(struct draft *draft, GArray *cpus)
{
	if (cpus)
		g_array_ref(cpus);
	g_clear_pointer(&draft->event.cpus, g_array_unref);
	draft->event.cpus = cpus;
}
