// SPDX-License-Identifier: GPL-2.0
/* The kernel has no group across PMUs, so {cycles,instructions} on a hybrid is two groups. */
#include "events/generic.h"
#include "events/parser.h"

/* Returns the PMU that ties @parsed to some CPUs, or NULL. */
static struct pmu *bound_pmu(const struct parsed_event *parsed)
{
	return parsed->event.cpus ? parsed->pmu : NULL;
}

/* Adds a group of copies of those @members that can run with @pmu. */
static bool add_group(struct parser *parser, GPtrArray *events, const GPtrArray *members,
		      const struct pmu *pmu, const char *name)
{
	struct event *leader = NULL;

	for (unsigned int i = 0; i < members->len; i++) {
		struct parsed_event *parsed = members->pdata[i];

		if (bound_pmu(parsed) && bound_pmu(parsed) != pmu)
			continue;
		parsed = parser_add_copy(parser, events, parsed);
		if (!parsed)
			return false;

		parsed_event_set_cpus(parsed, pmu ? pmu->cpus : NULL);
		parsed->event.leader = leader;
		if (leader) {
			parsed->event.attr.pinned = 0;
			parsed->event.attr.exclusive = 0;
		} else {
			leader = &parsed->event;
			leader->group_name = *name ? g_strdup(name) : NULL;
		}

		/* A member may turn out to need a CPU, and by then its leader is open. */
		leader->on_each_cpu |= generic_names_pmu(&parsed->event.attr);
	}
	return true;
}

bool groups_add(struct parser *parser, GPtrArray *events, const GPtrArray *members,
		const char *name)
{
	g_autoptr(GPtrArray) pmus = g_ptr_array_new();

	for (unsigned int i = 0; i < members->len; i++) {
		struct pmu *pmu = bound_pmu(members->pdata[i]);

		if (pmu && !g_ptr_array_find(pmus, pmu, NULL))
			g_ptr_array_add(pmus, pmu);
	}
	if (!pmus->len)
		g_ptr_array_add(pmus, NULL);

	/* Only the copies count towards the limit. */
	parser->nr_events -= members->len;
	for (unsigned int i = 0; i < pmus->len; i++)
		if (!add_group(parser, events, members, pmus->pdata[i], name))
			return false;
	return true;
}
