// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>

#include "events/source.h"

#define NAME_CHARS	G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-."

static bool ignore_enoent(GError *cause, GError **error)
{
	if (cause && cause->code != ENOENT) {
		g_propagate_error(error, cause);
		return false;
	}
	g_clear_error(&cause);
	return true;
}

bool source_read(struct event_source *source, char **text, GError **error, const char *fmt, ...)
{
	g_autofree char *path = NULL;
	GError *cause = NULL;
	va_list args;

	va_start(args, fmt);
	path = g_strdup_vprintf(fmt, args);
	va_end(args);

	*text = source->read(source, path, &cause);
	return ignore_enoent(cause, error);
}

static bool name_is_safe(const char *name)
{
	size_t length = strspn(name, NAME_CHARS);

	return length && length <= NAME_MAX && !name[length] && name[0] != '.';
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *source_list(struct event_source *source, GError **error, const char *fmt, ...)
{
	g_autofree char *path = NULL;
	g_auto(GStrv) entries = NULL;
	GError *cause = NULL;
	GPtrArray *names;
	va_list args;

	va_start(args, fmt);
	path = g_strdup_vprintf(fmt, args);
	va_end(args);

	entries = source->list(source, path, &cause);
	if (!ignore_enoent(cause, error))
		return NULL;

	names = g_ptr_array_new_with_free_func(g_free);
	for (char **entry = entries; entry && *entry; entry++)
		if (name_is_safe(*entry))
			g_ptr_array_add(names, g_strdup(*entry));
	g_ptr_array_sort(names, compare_names);
	return names;
}

static GPtrArray *filter_names(GPtrArray *names, bool (*unwanted)(const char *name))
{
	GPtrArray *kept;

	if (!names)
		return NULL;

	kept = g_ptr_array_new_with_free_func(g_free);
	for (unsigned int i = 0; i < names->len; i++)
		if (!unwanted(names->pdata[i]))
			g_ptr_array_add(kept, g_steal_pointer(&names->pdata[i]));
	g_ptr_array_unref(names);
	return kept;
}

/* A listing does not tell files from directories. */
static bool is_tracefs_control(const char *name)
{
	static const char *const files[] = {
		"enable", "filter", "header_event", "header_page", NULL
	};

	return g_strv_contains(files, name);
}

GPtrArray *source_tracepoints(struct event_source *source, const char *system, GError **error)
{
	return filter_names(source_list(source, error, TRACING_ROOT "%s%s", system ? "/" : "",
					system ?: ""), is_tracefs_control);
}

static bool is_event_attribute(const char *name)
{
	return g_str_has_suffix(name, ".scale") || g_str_has_suffix(name, ".unit") ||
	       g_str_has_suffix(name, ".per-pkg") || g_str_has_suffix(name, ".snapshot");
}

GPtrArray *source_pmu_events(struct event_source *source, const char *pmu, GError **error)
{
	return filter_names(source_list(source, error, PMU_ROOT "/%s/events", pmu),
			    is_event_attribute);
}

bool source_may_name_cores(const char *pmu)
{
	return g_str_has_prefix(pmu, "cpu_") || g_str_has_prefix(pmu, "armv") ||
	       g_str_has_prefix(pmu, "apple_");
}
