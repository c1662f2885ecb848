// SPDX-License-Identifier: GPL-2.0
/* Prints a target's events for "perfnet list". */
#include <errno.h>
#include <fnmatch.h>

#include "events/generic.h"
#include "events/metrics.h"
#include "events/source.h"
#include "util/message.h"

#define NAME_WIDTH	50

enum kind {
	KIND_HARDWARE,
	KIND_SOFTWARE,
	KIND_TOOL,
	KIND_CACHE,
	KIND_PMU,
	KIND_TRACEPOINT,
	KIND_SDT,
	KIND_METRIC,
	KIND_FORM,
};

/* As in perf list, a pattern may also be the name of a kind. */
static const struct {
	const char *label;
	const char *keywords[3];
} kinds[] = {
	[KIND_HARDWARE]		= { "Hardware event", { "hw", "hardware" } },
	[KIND_SOFTWARE]		= { "Software event", { "sw", "software" } },
	[KIND_TOOL]		= { "Tool event", { "tool" } },
	[KIND_CACHE]		= { "Hardware cache event", { "cache", "hwcache" } },
	[KIND_PMU]		= { "Kernel PMU event", { "pmu" } },
	[KIND_TRACEPOINT]	= { "Tracepoint event", { "tracepoint" } },
	[KIND_SDT]		= { "SDT event", { "sdt" } },
	[KIND_METRIC]		= { "Metric", { "metric", "metrics" } },
	[KIND_FORM]		= { "Event syntax", { "syntax" } },
};

static const char *const forms[] = {
	"rNNN",
	"PMU/TERM=VALUE[,...]/",
	"mem:ADDRESS[/LENGTH][:ACCESS]",
	"kprobe:SYMBOL[+OFFSET] [ARGUMENTS]",
	"kretprobe:SYMBOL [ARGUMENTS]",
	"uprobe:/PATH:SYMBOL [ARGUMENTS]",
	"uretprobe:/PATH:SYMBOL [ARGUMENTS]",
	"sdt_PROVIDER:NAME[@/PATH]",
};

struct lister {
	struct event_source *source;
	char **globs;
	FILE *out;
	GError **error;
	bool printed;
};

static bool is_keyword(const char *glob)
{
	for (size_t kind = 0; kind < G_N_ELEMENTS(kinds); kind++)
		if (g_strv_contains(kinds[kind].keywords, glob))
			return true;
	return false;
}

/* A word without wildcards or a colon matches any part of a name. */
static bool glob_matches(const char *glob, const char *name)
{
	if (!name)
		return false;
	if (strpbrk(glob, "*?[:"))
		return !fnmatch(glob, name, FNM_CASEFOLD);
	return strcasestr(name, glob);
}

static bool event_is_wanted(const struct lister *lister, enum kind kind, const char *name,
			    const char *alias)
{
	for (char **glob = lister->globs; *glob; glob++) {
		if (is_keyword(*glob) ? g_strv_contains(kinds[kind].keywords, *glob) :
					glob_matches(*glob, name) || glob_matches(*glob, alias))
			return true;
	}
	return !*lister->globs;
}

/* Reading costs a round trip, so it is done only if @kind, or tracepoint @system, could match. */
static bool is_worth_reading(const struct lister *lister, enum kind kind, const char *system)
{
	for (char **glob = lister->globs; *glob; glob++) {
		g_autofree char *head = g_strndup(*glob, strcspn(*glob, ":"));

		if (is_keyword(*glob) ? g_strv_contains(kinds[kind].keywords, *glob) :
		    !strchr(*glob, ':') || (system && !fnmatch(head, system, FNM_CASEFOLD)))
			return true;
	}
	return !*lister->globs;
}

static void print_event(struct lister *lister, enum kind kind, const char *names)
{
	fprintf(lister->out, "  %-*s [%s]\n", NAME_WIDTH, names, kinds[kind].label);
	lister->printed = true;
}

static void list_event(struct lister *lister, enum kind kind, const char *name, const char *alias)
{
	g_autofree char *names = g_strjoin(" OR ", name, alias, NULL);

	if (event_is_wanted(lister, kind, name, alias))
		print_event(lister, kind, names);
}

static bool has_core_pmu(const GPtrArray *pmus)
{
	for (unsigned int i = 0; i < pmus->len; i++)
		if (g_str_has_prefix(pmus->pdata[i], "cpu") ||
		    source_may_name_cores(pmus->pdata[i]))
			return true;
	return false;
}

static void list_generic(struct lister *lister, bool has_pmu)
{
	g_autoptr(GPtrArray) caches = g_ptr_array_new_with_free_func(g_free);

	for (const struct generic_event *event = generic_events; event->name; event++) {
		if (event->type == PERF_TYPE_SOFTWARE)
			list_event(lister, KIND_SOFTWARE, event->name, event->alias);
		else if (has_pmu)
			list_event(lister, KIND_HARDWARE, event->name, event->alias);
	}

	for (enum tool tool = 0; tool < NR_TOOLS; tool++)
		list_event(lister, KIND_TOOL, generic_tools[tool], NULL);

	if (has_pmu)
		generic_cache_names(caches);
	for (unsigned int i = 0; i < caches->len; i++)
		list_event(lister, KIND_CACHE, caches->pdata[i], NULL);
}

static bool list_pmu(struct lister *lister, const char *pmu)
{
	g_autoptr(GPtrArray) names = NULL;

	if (!is_worth_reading(lister, KIND_PMU, NULL))
		return true;

	names = source_pmu_events(lister->source, pmu, lister->error);
	for (unsigned int i = 0; names && i < names->len; i++) {
		g_autofree char *full = g_strdup_printf("%s/%s/", pmu, (char *)names->pdata[i]);

		list_event(lister, KIND_PMU, names->pdata[i], full);
	}
	return names;
}

static bool list_system(struct lister *lister, const char *system)
{
	g_autoptr(GPtrArray) names = NULL;

	if (!is_worth_reading(lister, KIND_TRACEPOINT, system))
		return true;

	names = source_tracepoints(lister->source, system, lister->error);
	for (unsigned int i = 0; names && i < names->len; i++) {
		g_autofree char *full = g_strdup_printf("%s:%s", system, (char *)names->pdata[i]);

		list_event(lister, KIND_TRACEPOINT, full, NULL);
	}
	return names;
}

static bool list_each(struct lister *lister, const GPtrArray *names,
		      bool (*list)(struct lister *lister, const char *name))
{
	for (unsigned int i = 0; names && i < names->len; i++)
		if (!list(lister, names->pdata[i]))
			return false;
	return names;
}

/* Finding these reads every program that runs, so only a pattern that starts with "sdt" does it. */
static bool list_sdt(struct lister *lister, const char *glob)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	const char *at = strchr(glob, '@');
	g_autofree char *pattern = g_strndup(glob, strcspn(glob, "@"));
	char **patterns = (char *[]){ pattern, NULL };
	struct lister inner = *lister;
	g_autoptr(GPtrArray) sites = NULL;

	if (!g_str_has_prefix(glob, "sdt") || !lister->source->find_sdt)
		return true;

	sites = lister->source->find_sdt(lister->source, "*", "*", at ? at + 1 : NULL,
					 lister->error);
	inner.globs = patterns;
	for (unsigned int i = 0; sites && i < sites->len; i++) {
		const struct sdt_site *site = sites->pdata[i];
		g_autofree char *name = g_strdup_printf("sdt_%s:%s", site->provider, site->name);
		g_autofree char *path = escape(site->path);
		char *full = g_strdup_printf("%s@%s", name, path);

		if (g_hash_table_add(seen, full) && event_is_wanted(&inner, KIND_SDT, name, NULL))
			print_event(lister, KIND_SDT, full);
	}
	return sites;
}

bool events_list(struct event_source *source, char **globs, FILE *out, GError **error)
{
	struct lister lister = { source, globs, out, error, false };
	g_autoptr(GPtrArray) pmus = source_list(source, error, PMU_ROOT);
	g_autoptr(GPtrArray) systems = NULL;

	if (!pmus)
		return false;
	list_generic(&lister, has_core_pmu(pmus));
	if (!list_each(&lister, pmus, list_pmu))
		return false;

	systems = source_tracepoints(source, NULL, error);
	if (!list_each(&lister, systems, list_system))
		return false;
	list_event(&lister, KIND_TRACEPOINT, MARKER_NAME, NULL);

	for (char **glob = globs; *glob; glob++)
		if (!list_sdt(&lister, *glob))
			return false;
	for (const struct named_metric *metric = named_metrics; metric->name; metric++)
		list_event(&lister, KIND_METRIC, metric->name, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
		list_event(&lister, KIND_FORM, forms[i], NULL);
	return lister.printed ||
	       fail(error, ENOENT, "no event matches; without a pattern, list shows them all");
}
