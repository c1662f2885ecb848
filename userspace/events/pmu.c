// SPDX-License-Identifier: GPL-2.0
/* Finding the target's PMUs in its sysfs. */
#include <errno.h>
#include <fnmatch.h>

#include "events/generic.h"
#include "events/parser.h"
#include "events/source.h"

static void pmu_free(void *data)
{
	struct pmu *pmu = data;

	g_free(pmu->name);
	g_clear_pointer(&pmu->cpus, g_array_unref);
	g_clear_pointer(&pmu->formats, g_ptr_array_unref);
	g_hash_table_unref(pmu->layouts);
	g_clear_pointer(&pmu->events, g_ptr_array_unref);
	g_free(pmu);
}

static bool list_pmus(struct parser *parser)
{
	/* These PMUs have a syntax of their own, and no terms or events in sysfs. */
	static const char *const skipped[] = {
		"breakpoint", "kprobe", "tracepoint", "uprobe", NULL
	};
	g_autoptr(GPtrArray) names = NULL;

	if (parser->pmus)
		return true;
	names = source_list(parser->source, parser->error, PMU_ROOT);
	if (!names)
		return false;

	parser->pmus = g_ptr_array_new_with_free_func(pmu_free);
	for (unsigned int i = 0; i < names->len; i++) {
		struct pmu *pmu;

		if (g_strv_contains(skipped, names->pdata[i]))
			continue;
		pmu = g_new0(struct pmu, 1);
		pmu->name = g_steal_pointer(&names->pdata[i]);
		pmu->layouts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
		g_ptr_array_add(parser->pmus, pmu);
	}
	return true;
}

static bool refuse_file(struct parser *parser, const struct pmu *pmu, const char *file)
{
	return fail(parser->error, EPROTO, "the target's %s/%s is malformed; use another PMU",
		    pmu->name, file);
}

static bool load_cpus(struct parser *parser, struct pmu *pmu, const char *file)
{
	g_autofree char *text = NULL;

	if (!source_read(parser->source, &text, parser->error, PMU_ROOT "/%s/%s", pmu->name, file))
		return false;
	if (!text)
		return true;

	/* The file is empty while all of the PMU's CPUs are offline. */
	pmu->cpus = g_array_new(false, false, sizeof(uint32_t));
	return !*g_strstrip(text) || value_cpus(text, pmu->cpus, NULL) ||
	       refuse_file(parser, pmu, file);
}

static bool pmu_load(struct parser *parser, struct pmu *pmu)
{
	g_autofree char *text = NULL;
	uint64_t type;

	if (pmu->is_loaded)
		return true;

	if (!source_read(parser->source, &text, parser->error, PMU_ROOT "/%s/type", pmu->name))
		return false;
	if (!text || !value_range(g_strstrip(text), 0, INT32_MAX, &type, NULL) ||
	    type == PERF_TYPE_TRACEPOINT)
		return refuse_file(parser, pmu, "type");
	pmu->type = type;

	if (!load_cpus(parser, pmu, "cpus"))
		return false;
	if (!pmu->cpus) {
		if (!load_cpus(parser, pmu, "cpumask"))
			return false;
		pmu->is_uncore = pmu->cpus;
	}
	pmu->is_loaded = true;
	return true;
}

static bool pmu_is_offline(const struct pmu *pmu)
{
	return pmu->cpus && !pmu->cpus->len;
}

static struct parsed_event *add_pmu_event(struct parser *parser, GPtrArray *events, struct pmu *pmu)
{
	struct parsed_event *parsed = parser_add_event(parser, events, pmu->type, 0);

	if (parsed) {
		parsed->pmu = pmu;
		parsed->event.is_uncore = pmu->is_uncore;
		parsed_event_set_cpus(parsed, pmu->cpus);
	}
	return parsed;
}

static bool pmu_is_chosen(const struct parser *parser, const struct pmu *pmu)
{
	return !parser->pmu_filter || g_str_equal(pmu->name, parser->pmu_filter);
}

/* As in perf, "atom" stands for cpu_atom. */
bool pmu_set_filter(struct parser *parser, const char *name)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autofree char *suffix = g_strconcat("_", name, NULL);

	if (!list_pmus(parser) || !parser_begin(parser, name))
		return false;
	for (unsigned int i = 0; i < parser->pmus->len; i++) {
		struct pmu *pmu = parser->pmus->pdata[i];

		g_ptr_array_add(names, pmu->name);
		if (g_str_equal(pmu->name, name) ||
		    (source_may_name_cores(pmu->name) && g_str_has_suffix(pmu->name, suffix)))
			parser->pmu_filter = parser->pmu_filter ?: g_strdup(pmu->name);
	}
	return parser->pmu_filter || parser_unknown(parser, name, "PMU", name, names);
}

static bool add_if_online(struct parser *parser, GPtrArray *events, struct pmu *pmu)
{
	return pmu_load(parser, pmu) && (pmu_is_offline(pmu) || add_pmu_event(parser, events, pmu));
}

bool pmu_is_core(const struct pmu *pmu)
{
	return pmu->type == PERF_TYPE_RAW || (pmu->cpus && !pmu->is_uncore);
}

static int compare_first_cpus(const void *a, const void *b)
{
	const struct pmu *left = *(struct pmu *const *)a, *right = *(struct pmu *const *)b;

	return (int)g_array_index(left->cpus, uint32_t, 0) -
	       (int)g_array_index(right->cpus, uint32_t, 0);
}

static bool find_cores(struct parser *parser)
{
	if (parser->cores)
		return true;
	if (!list_pmus(parser))
		return false;

	parser->cores = g_ptr_array_new();
	for (unsigned int i = 0; i < parser->pmus->len; i++) {
		struct pmu *pmu = parser->pmus->pdata[i];

		/* Going by the name spares a read for each of a server's hundred uncore PMUs. */
		if (!source_may_name_cores(pmu->name))
			continue;
		if (!pmu_load(parser, pmu))
			return false;
		if (pmu->cpus && !pmu->is_uncore && !pmu_is_offline(pmu))
			g_ptr_array_add(parser->cores, pmu);
	}
	g_ptr_array_sort(parser->cores, compare_first_cpus);
	return true;
}

bool pmu_make_generic(struct parser *parser, struct parsed_event *parsed, uint32_t type,
		      uint64_t config)
{
	struct perf_event_attr *attr = &parsed->event.attr;

	if (!find_cores(parser))
		return false;

	attr->config |= config;
	if (type == PERF_TYPE_RAW)
		return true;
	attr->type = type;
	if (parser->cores->len > 1)
		attr->config |= (uint64_t)parsed->pmu->type << PERF_PMU_TYPE_SHIFT;
	return true;
}

static bool filter_names_a_core(const struct parser *parser)
{
	for (unsigned int i = 0; i < parser->cores->len; i++)
		if (pmu_is_chosen(parser, parser->cores->pdata[i]))
			return true;
	return false;
}

bool pmu_add_generic(struct parser *parser, GPtrArray *events, uint32_t type, uint64_t config)
{
	if (generic_needs_pmu(type) && !find_cores(parser))
		return false;
	if (!generic_needs_pmu(type) || parser->cores->len < 2)
		return parser_add_event(parser, events, type, config);

	for (unsigned int i = 0; i < parser->cores->len; i++) {
		struct parsed_event *parsed;

		if (!pmu_is_chosen(parser, parser->cores->pdata[i]) && filter_names_a_core(parser))
			continue;
		parsed = add_pmu_event(parser, events, parser->cores->pdata[i]);
		if (!parsed || !pmu_make_generic(parser, parsed, type, config))
			return false;
	}
	return true;
}

/* As in perf, "imc" stands for uncore_imc_0, uncore_imc_1 and so on. */
static bool pmu_name_matches(const char *pattern, const char *name)
{
	g_autofree char *numbered = g_strconcat(pattern, "_[0-9]*", NULL);

	if (!g_str_has_prefix(pattern, "uncore_") && g_str_has_prefix(name, "uncore_"))
		name += strlen("uncore_");
	return !fnmatch(pattern, name, 0) || !fnmatch(numbered, name, 0);
}

bool pmu_add_matching(struct parser *parser, GPtrArray *events, const char *pattern)
{
	if (!list_pmus(parser))
		return false;

	for (unsigned int i = 0; i < parser->pmus->len; i++) {
		struct pmu *pmu = parser->pmus->pdata[i];

		if (g_str_equal(pattern, pmu->name))
			return add_if_online(parser, events, pmu);
	}
	for (unsigned int i = 0; i < parser->pmus->len; i++) {
		struct pmu *pmu = parser->pmus->pdata[i];

		if (pmu_name_matches(pattern, pmu->name) && pmu_is_chosen(parser, pmu) &&
		    !add_if_online(parser, events, pmu))
			return false;
	}
	return true;
}

bool pmu_load_events(struct parser *parser, struct pmu *pmu)
{
	if (!pmu->events)
		pmu->events = source_pmu_events(parser->source, pmu->name, parser->error);
	return pmu->events;
}

const char *pmu_find_event(const struct pmu *pmu, const char *name)
{
	for (unsigned int i = 0; i < pmu->events->len; i++)
		if (!g_ascii_strcasecmp(name, pmu->events->pdata[i]))
			return pmu->events->pdata[i];
	return NULL;
}

bool pmu_add_named(struct parser *parser, GPtrArray *events, const char *name)
{
	if (!list_pmus(parser))
		return false;

	for (unsigned int i = 0; i < parser->pmus->len; i++) {
		struct pmu *pmu = parser->pmus->pdata[i];

		if (!pmu_load_events(parser, pmu))
			return false;
		if (pmu_find_event(pmu, name) && pmu_is_chosen(parser, pmu) &&
		    !add_if_online(parser, events, pmu))
			return false;
	}
	return true;
}

void pmu_known_names(const struct parser *parser, GPtrArray *names)
{
	for (unsigned int i = 0; i < parser->pmus->len; i++) {
		const struct pmu *pmu = parser->pmus->pdata[i];

		for (unsigned int j = 0; pmu->events && j < pmu->events->len; j++)
			g_ptr_array_add(names, g_strdup(pmu->events->pdata[j]));
	}
}
