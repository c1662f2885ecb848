// SPDX-License-Identifier: GPL-2.0
#include "events/generic.h"
#include "export/choice.h"
#include "util/message.h"

#define MOST_LISTED	8

bool file_event_is_off_cpu(const struct file_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && !strcmp(event->name, OFF_CPU_NAME);
}

static bool is_cycles(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE && (u32)attr->config == PERF_COUNT_HW_CPU_CYCLES;
}

u64 file_event_cpu_time(const struct file_event *event, u64 period)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->freq && attr->sample_freq && (is_cycles(attr) || generic_is_clock(attr)))
		return NS_PER_S / attr->sample_freq;
	return generic_is_clock(attr) ? period : 0;
}

/* A name may go on with terms or modifiers, and may stand between the slashes of a PMU. */
static bool has_name(const struct file_event *event, const char *wanted)
{
	const char *inner = strchr(event->name, '/');
	size_t len = strlen(wanted);

	if (!strncmp(event->name, wanted, len))
		return event->name[len] == '/' ||
		       (event->name[len] == ':' &&
			(event->attr.type != PERF_TYPE_TRACEPOINT || strchr(wanted, ':')));
	return inner && !strncmp(inner + 1, wanted, len) && strchr("/,", inner[1 + len]);
}

/* A processor with two kinds of core has one event for each. */
static bool is_twin(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
	return generic_names_pmu(a) && a->type == b->type && (u32)a->config == (u32)b->config &&
	       a->config != b->config && a->exclude_user == b->exclude_user &&
	       a->exclude_kernel == b->exclude_kernel;
}

static const struct file_event *find_event(const struct saved *saved, const char *wanted)
{
	const struct file_event *found = NULL;

	for (guint i = saved_nr_events(saved); i--;) {
		const struct file_event *event = event_at(&saved->description, i);

		if (wanted && !strcmp(event->name, wanted))
			return event;
		if (wanted ? has_name(event, wanted) : saved->counts[i] || (!i && !found))
			found = event;
	}
	return found;
}

char *list_events(const struct saved *saved, const bool *chosen, bool which)
{
	g_autoptr(GString) list = g_string_new(NULL);
	guint count = 0;

	for (guint i = 0; i < saved_nr_events(saved) && count <= MOST_LISTED; i++) {
		if (chosen[i] == which && saved->counts[i])
			g_string_append_printf(list, "%s%s", count ? ", " : "",
					       count == MOST_LISTED ? "and more" :
					       event_at(&saved->description, i)->name);
		count += chosen[i] == which && saved->counts[i];
	}
	return escape(list->str);
}

static const struct file_event *find_off_cpu(const struct saved *saved)
{
	const struct file_event *event = find_event(saved, OFF_CPU_NAME);

	return event && file_event_is_off_cpu(event) ? event : NULL;
}

const struct file_event *choose_events(const struct saved *saved, const char *wanted, bool may_mix,
				       bool *chosen, GError **error)
{
	const struct file_event *waits = wanted ? NULL : find_off_cpu(saved);
	const struct file_event *first = waits ? event_at(&saved->description, 0) :
						 find_event(saved, wanted);
	g_autofree char *others = NULL;

	if (!first) {
		others = list_events(saved, chosen, false);
		fail(error, ENOENT, "it has no event %s; %s%s", wanted,
		     *others ? "give -e one of " : "it has no samples at all", others);
		return NULL;
	}

	/* Only time can stand beside time. */
	if (waits && may_mix && !file_event_cpu_time(first, 1))
		first = waits;
	for (guint i = 0; i < saved_nr_events(saved); i++) {
		const struct file_event *event = event_at(&saved->description, i);

		chosen[i] = event == first || is_twin(&first->attr, &event->attr) ||
			    (may_mix && event == waits);
	}
	return first;
}
