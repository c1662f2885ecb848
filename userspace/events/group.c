// SPDX-License-Identifier: GPL-2.0
/* The kernel has no group across PMUs, so {cycles,instructions} on a hybrid is two groups. */
#include "events/parser.h"

/* The PMU that ties @draft to some CPUs, or NULL. */
static struct pmu *bound_pmu(const struct draft *draft)
{
	return draft->event.cpus ? draft->pmu : NULL;
}

/* Adds a group of copies of those @members that can run with @pmu. */
static bool add_group(struct parser *parser, GPtrArray *drafts, const GPtrArray *members,
		      const struct pmu *pmu, const char *name)
{
	struct event *leader = NULL;

	for (unsigned int i = 0; i < members->len; i++) {
		struct draft *draft = members->pdata[i];

		if (bound_pmu(draft) && bound_pmu(draft) != pmu)
			continue;
		draft = draft_add_copy(parser, drafts, draft);
		if (!draft)
			return false;

		draft_set_cpus(draft, pmu ? pmu->cpus : NULL);
		draft->event.leader = leader;
		if (leader) {
			draft->event.attr.pinned = 0;
			draft->event.attr.exclusive = 0;
		} else {
			leader = &draft->event;
			leader->group_name = *name ? g_strdup(name) : NULL;
		}
	}
	return true;
}

bool groups_add(struct parser *parser, GPtrArray *drafts, const GPtrArray *members,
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
	parser->drafts -= members->len;
	for (unsigned int i = 0; i < pmus->len; i++)
		if (!add_group(parser, drafts, members, pmus->pdata[i], name))
			return false;
	return true;
}
