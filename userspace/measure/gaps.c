// SPDX-License-Identifier: GPL-2.0
#include "measure/gaps.h"
#include "options/value.h"
#include "util/message.h"

/* CPUs with the same text share a line. */
struct gap {
	bool is_failure;
	char *text;
	GArray *cpus;
};

static void gap_free(void *data)
{
	struct gap *gap = data;

	g_free(gap->text);
	g_array_unref(gap->cpus);
	g_free(gap);
}

static gboolean gap_has_text(const void *gap, const void *text)
{
	return !strcmp(((const struct gap *)gap)->text, text);
}

/* Returns the list of its CPUs. */
static GArray *gaps_add(struct gaps *gaps, bool is_failure, const char *text)
{
	struct gap *gap;
	guint i;

	gaps->all = gaps->all ?: g_ptr_array_new_with_free_func(gap_free);
	if (g_ptr_array_find_with_equal_func(gaps->all, text, gap_has_text, &i))
		return ((struct gap *)gaps->all->pdata[i])->cpus;

	gap = g_new(struct gap, 1);
	*gap = (struct gap) { is_failure, g_strdup(text), g_array_new(false, false, sizeof(u32)) };
	g_ptr_array_add(gaps->all, gap);
	return gap->cpus;
}

static void gaps_add_cpu(struct gaps *gaps, bool is_failure, u32 cpu, const char *text)
{
	GArray *cpus = gaps_add(gaps, is_failure, text);

	if (!value_has_id(cpus, cpu))
		g_array_append_val(cpus, cpu);
}

static const char *name_at(const struct counters *counters, u32 index)
{
	for (u32 i = 0; i < counters->len; i++) {
		const struct counter *counter = &counters->all[i];

		if (counter->open && counter->index == index)
			return counter->event->role == EVENT_TRACKING ? "the tracking of tasks" :
									counter->event->name;
	}
	return "an event";
}

/* What the target says of one CPU. */
struct late_cpu {
	bool listed;
	u32 first, error, count;	/* of the events that could not be opened */
};

static void add_late_cpu(struct gaps *gaps, const struct counters *counters, u32 cpu,
			 const struct late_cpu *late)
{
	g_autofree char *more = g_strdup_printf(" and %u more", late->count - 1);
	g_autofree char *text = NULL;

	if (!late->count) {
		gaps_add_cpu(gaps, false, cpu,
			     "it came online, and its first moments are not measured");
		return;
	}
	text = g_strdup_printf("it came online, but %s%s could not be opened there (%s), so it went unmeasured; %s",
			       name_at(counters, late->first), late->count > 1 ? more : "",
			       g_strerror((int)late->error),
			       late->error == ENOMEM ? "use a smaller -m or fewer events" :
						       "bring it online before you start");
	gaps_add_cpu(gaps, true, cpu, text);
}

static bool find_late_cpus(struct gaps *gaps, const struct counters *counters, GError **error)
{
	g_autoptr(GByteArray) reply = link_call(counters->target->link, PERFNET_GAPS, NULL, 0,
						error);
	u32 cpu, nr_cpus = counters->target->nr_cpus;
	g_autoptr(GArray) cpus = g_array_new(false, true, sizeof(struct late_cpu));
	struct perfnet_reader in;
	struct perfnet_gap gap;

	if (!reply)
		return false;

	g_array_set_size(cpus, nr_cpus);
	for (in = reader_of(reply); in.left;) {
		struct late_cpu *late;

		if (!perfnet_get(&in, &gap, sizeof(gap)) || le32toh(gap.cpu) >= nr_cpus ||
		    le32toh(gap.error) >= 4096)
			return fail(error, EPROTO, "the target broke the protocol: a gap is malformed");

		late = &g_array_index(cpus, struct late_cpu, le32toh(gap.cpu));
		late->listed = true;
		if (gap.error && !late->count++) {
			late->first = le32toh(gap.index);
			late->error = le32toh(gap.error);
		}
	}
	for (cpu = 0; cpu < nr_cpus; cpu++) {
		const struct late_cpu *late = &g_array_index(cpus, struct late_cpu, cpu);

		if (late->listed)
			add_late_cpu(gaps, counters, cpu, late);
	}
	return true;
}

static bool find_offline_cpus(struct gaps *gaps, const struct counters *counters,
			      const GArray *chosen, GError **error)
{
	g_autoptr(GArray) online = target_cpus(counters->target, "online", error);
	bool seen[PERFNET_MAX_CPUS] = {};
	u32 i, n;

	if (!online)
		return false;

	for (n = 0; n < online->len; n++)
		seen[g_array_index(online, u32, n) % PERFNET_MAX_CPUS] = true;
	for (i = 0; i < counters->len; i++) {
		const struct counter *counter = &counters->all[i];

		for (n = 0; n < counter->cpus->len; n++)
			seen[g_array_index(counter->cpus, u32, n) % PERFNET_MAX_CPUS] |=
				counter->totals[n].enabled > 0;
	}
	for (n = 0; n < chosen->len; n++) {
		if (!seen[g_array_index(chosen, u32, n) % PERFNET_MAX_CPUS])
			gaps_add_cpu(gaps, true, g_array_index(chosen, u32, n),
				     "it was offline, so it is not measured; leave it out of -C");
	}
	return true;
}

/* A CPU-wide event runs whenever it is enabled, unless the PMU has no counter for it. */
static void find_time_without_counter(struct gaps *gaps, const struct counter *counter)
{
	g_autofree char *never = g_strdup_printf("%s never got a counter, so it is not measured; use fewer events, or stop other users of the PMU such as the NMI watchdog",
						 counter->event->name);
	g_autofree char *shared = NULL;
	double enabled = 0, running = 0;

	for (u32 n = 0; n < counter->cpus->len; n++) {
		const struct totals *totals = &counter->totals[n];

		if (totals->running) {
			enabled += (double)totals->enabled;
			running += (double)totals->running;
		} else if (totals->enabled) {
			gaps_add_cpu(gaps, true, g_array_index(counter->cpus, u32, n), never);
		}
	}
	if (running >= 0.99 * enabled)
		return;

	shared = g_strdup_printf("%s had a counter for only %.0f%% of the time; use fewer events",
				 counter->event->name, 100 * running / enabled);
	gaps_add(gaps, false, shared);
}

bool gaps_find(struct gaps *gaps, const struct counters *counters, const struct options *options,
	       GError **error)
{
	u32 flags = link_state(counters->target->link)->flags;
	enum event_scope scope = counters->plan->scope;

	if (flags & PERFNET_STATE_UNINHERITED)
		gaps_add(gaps, true,
			 "some new threads or processes are not measured, since the target has too little memory to give each its own events; use fewer events, or -a");

	/* stat's report has this for each event. */
	for (u32 i = 0; options->command != COMMAND_STAT && i < counters->len; i++) {
		if (scope == SCOPE_SYSTEM || scope == SCOPE_FOLLOW)
			find_time_without_counter(gaps, &counters->all[i]);
	}
	return (!(flags & PERFNET_STATE_GAPS) || find_late_cpus(gaps, counters, error)) &&
	       (!options->cpus->len || find_offline_cpus(gaps, counters, options->cpus, error));
}

bool gaps_report(struct gaps *gaps)
{
	g_autoptr(GPtrArray) all = g_steal_pointer(&gaps->all);
	bool failed = false;

	for (guint i = 0; all && i < all->len; i++) {
		const struct gap *gap = all->pdata[i];
		g_autofree char *cpus = value_format_ids(gap->cpus);
		int level = gap->is_failure ? INT_MIN : 0;

		if (*cpus)
			message_print(level, "CPU %s: %s", cpus, gap->text);
		else
			message_print(level, "%s", gap->text);
		failed |= gap->is_failure;
	}
	return failed;
}
