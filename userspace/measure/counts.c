// SPDX-License-Identifier: GPL-2.0
#include "measure/counts.h"
#include "measure/threads.h"
#include "util/message.h"

#define SEARCH_TIME	(50 * NS_PER_MS)
#define MOST_TRIES	3

static bool add_set(struct counts *counts, struct counters *set)
{
	if (set)
		g_ptr_array_add(counts->sets, set);
	return set;
}

static struct counters *last_set(const struct counts *counts)
{
	return counts->sets->len ? counts->sets->pdata[counts->sets->len - 1] : NULL;
}

/* Returns the pids of the processes to count. One that is counted stays so under another name. */
static GHashTable *choose_processes(const struct counts *counts, const GArray *threads)
{
	const struct names *names = &counts->options->comms;
	GHashTable *pids = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < threads->len; i++) {
		const struct thread_name *thread = &g_array_index(threads, struct thread_name, i);

		if (thread->pid == thread->tid &&
		    (!names->count || names_have(names, thread->comm) ||
		     g_hash_table_contains(counts->counted, GUINT_TO_POINTER(thread->pid))))
			g_hash_table_add(pids, GUINT_TO_POINTER(thread->pid));
	}
	return pids;
}

/* Adds to @tids those of the chosen processes that have no counters yet. */
static bool find_threads(struct counts *counts, GArray *tids, unsigned int *nr_processes,
			 GError **error)
{
	g_autoptr(GArray) threads = g_array_new(false, false, sizeof(struct thread_name));
	u64 start = now_ns();
	GHashTable *chosen;

	if (!threads_list(counts->target, 0, threads, error))
		return false;

	chosen = choose_processes(counts, threads);
	for (guint i = 0; i < threads->len; i++) {
		const struct thread_name *thread = &g_array_index(threads, struct thread_name, i);

		if (!g_hash_table_contains(chosen, GUINT_TO_POINTER(thread->pid)) ||
		    g_hash_table_contains(counts->counted, GUINT_TO_POINTER(thread->pid)))
			continue;
		g_array_append_val(tids, thread->tid);
		places_name_thread(counts->places, (int)thread->tid, thread->comm);
		*nr_processes += thread->pid == thread->tid;
	}
	g_hash_table_unref(counts->counted);
	counts->counted = chosen;

	/* A crowded target spends a tenth of its time on this at the most. */
	counts->next_search = now_ns() + MAX(10 * (now_ns() - start), SEARCH_TIME);
	return true;
}

/* Replaces @tids with the present threads of their processes. *@grew says if any is new. */
static bool list_again(struct counts *counts, GArray *tids, bool *grew, GError **error)
{
	g_autoptr(GArray) threads = g_array_new(false, false, sizeof(struct thread_name));
	g_autoptr(GHashTable) before = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < tids->len; i++)
		g_hash_table_add(before, GUINT_TO_POINTER(g_array_index(tids, u32, i)));
	if (!threads_list(counts->target, 0, threads, error))
		return false;

	g_array_set_size(tids, 0);
	for (guint i = 0; i < threads->len; i++) {
		const struct thread_name *thread = &g_array_index(threads, struct thread_name, i);

		if (!g_hash_table_contains(before, GUINT_TO_POINTER(thread->pid)))
			continue;
		g_array_append_val(tids, thread->tid);
		places_name_thread(counts->places, (int)thread->tid, thread->comm);
		*grew |= !g_hash_table_contains(before, GUINT_TO_POINTER(thread->tid));
	}
	return true;
}

/*
 * A thread that is born while the events open may have inherited all, some or none of them. So
 * such a set is never enabled, and another is opened.
 */
static bool open_threads(struct counts *counts, GArray *tids, GError **error)
{
	for (int tries = 1; tids->len; tries++) {
		struct counters *set = counters_open_threads(counts->target, counts->options,
							     counts->plan, tids, counts->nr_open,
							     error);
		bool grew = false;

		if (!add_set(counts, set) ||
		    (counts->options->comms.count && !list_again(counts, tids, &grew, error)))
			return false;

		counts->nr_open = set->nr_open;
		counts->may_lack_threads |= grew && tries == MOST_TRIES;
		if (!grew || tries == MOST_TRIES)
			break;
		g_ptr_array_set_size(counts->sets, counts->sets->len - 1);
	}
	return true;
}

static bool name_threads(struct counts *counts, GError **error)
{
	g_autoptr(GArray) threads = g_array_new(false, false, sizeof(struct thread_name));

	if (!threads_list_each(counts->target, options_named_tasks(counts->options), threads,
			       error))
		return false;
	for (guint i = 0; i < threads->len; i++) {
		const struct thread_name *thread = &g_array_index(threads, struct thread_name, i);

		places_name_thread(counts->places, (int)thread->tid, thread->comm);
	}
	return true;
}

bool counts_open(struct counts *counts, struct target *target, const struct options *options,
		 const struct plan *plan, struct places *places, u32 command, GError **error)
{
	g_autoptr(GArray) tids = g_array_new(false, false, sizeof(u32));
	bool by_thread = options->aggregation == BY_THREAD;
	unsigned int nr_processes = 0;

	*counts = (struct counts) {
		.sets = g_ptr_array_new_with_free_func((GDestroyNotify)counters_free),
		.target = target, .options = options, .plan = plan, .places = places,
		.counted = g_hash_table_new(NULL, NULL),
	};
	if (by_thread && !target_can_do(target, "--per-thread", error))
		return false;
	if (plan->scope == SCOPE_THREADS && !options_have_tasks(options))
		return find_threads(counts, tids, &nr_processes, error) &&
		       open_threads(counts, tids, error);
	return add_set(counts, counters_open(target, options, plan, command, error)) &&
	       (!by_thread || name_threads(counts, error));
}

void counts_close(struct counts *counts)
{
	g_clear_pointer(&counts->sets, g_ptr_array_unref);
	g_clear_pointer(&counts->counted, g_hash_table_unref);
}

bool counts_start(struct counts *counts, GError **error)
{
	struct counters *set = last_set(counts);

	counts->is_on = true;
	return !set || counters_enable(set, 0, set->len, error);
}

bool counts_switch(struct counts *counts, const char *name, bool on, GError **error)
{
	counts->is_on = name ? counts->is_on : on;
	for (guint i = 0; i < counts->sets->len; i++)
		if (!counters_switch(counts->sets->pdata[i], name, on, error))
			return false;
	return true;
}

int counts_timeout_ms(const struct counts *counts)
{
	return ms_until(counts->options->comms.count && !counts->is_full ? counts->next_search :
									   UINT64_MAX);
}

/* What has been counted is worth more than a process that comes on top. */
bool counts_poll(struct counts *counts, GError **error)
{
	g_autoptr(GArray) tids = g_array_new(false, false, sizeof(u32));
	g_autoptr(GError) refusal = NULL;
	guint before = counts->sets->len;

	if (counts_timeout_ms(counts))
		return true;
	if (!find_threads(counts, tids, &counts->latecomers, error))
		return false;
	if (open_threads(counts, tids, &refusal))
		return counts->sets->len == before || !counts->is_on ||
		       counts_start(counts, error);
	if (link_failure(counts->target->link))
		return fail(error, refusal->code, "%s", refusal->message);

	message_warn("from now on, new processes are not counted: %s", refusal->message);
	counts->is_full = true;
	return true;
}

/* A task's event on one CPU is enabled for as long as the task runs on any. */
static void join_cpus(struct reading *sum, const struct reading *part)
{
	sum->value += part->value;
	sum->running += part->running;
	sum->enabled = MAX(sum->enabled, part->enabled);
}

static void take_cpus(const struct counter *counter, GArray *readings)
{
	for (u32 n = 0; n < counter->cpus->len; n++) {
		const struct totals *totals = &counter->totals[n];
		const struct reading reading = {
			(int)g_array_index(counter->cpus, u32, n), totals->value, totals->enabled,
			totals->running,
		};

		/* A possible CPU that was never online is left out. */
		if (counter->cpu_open[n] || totals->enabled)
			g_array_append_val(readings, reading);
	}
}

static void take_tasks(const struct counter *counter, GArray *readings)
{
	struct reading sum = { .where = ANYWHERE };

	for (u32 n = 0; n < counter_nr_cpus(counter); n++) {
		const struct totals *totals = &counter->totals[n];

		join_cpus(&sum,
			  &(struct reading){ 0, totals->value, totals->enabled, totals->running });
	}
	if (readings->len) {
		const struct reading *earlier = (struct reading *)readings->data;

		sum.value += earlier->value;
		sum.enabled += earlier->enabled;
		sum.running += earlier->running;
	}
	g_array_append_val(g_array_set_size(readings, 0), sum);
}

static bool read_sums(struct counters *set, GPtrArray *readings, GError **error)
{
	if (!counters_read(set, 0, set->len, error))
		return false;
	for (u32 i = 0; i < set->len; i++)
		if (set->all[i].open)
			(set->plan->scope == SCOPE_SYSTEM ? take_cpus : take_tasks)
				(&set->all[i], readings->pdata[i]);
	return true;
}

/* @places has the index in @readings, plus one, of each thread that is there. */
static void take_thread(const struct perfnet_thread_count *count, GArray *readings,
			GHashTable *places)
{
	const struct reading reading = {
		(int)(le32toh(count->tid) & INT32_MAX), le64toh(count->value),
		le64toh(count->enabled), le64toh(count->running),
	};
	guint at = GPOINTER_TO_UINT(g_hash_table_lookup(places, GINT_TO_POINTER(reading.where)));

	if (at) {
		join_cpus(&g_array_index(readings, struct reading, at - 1), &reading);
		return;
	}
	g_array_append_val(readings, reading);
	g_hash_table_insert(places, GINT_TO_POINTER(reading.where),
			    GUINT_TO_POINTER(readings->len));
}

/* The reply has the events in their order. */
static bool read_threads(struct counters *set, GPtrArray *readings, GError **error)
{
	const struct perfnet_range range = counters_range(set, 0, set->len);
	g_autoptr(GByteArray) reply = link_call(set->target->link, PERFNET_THREAD_COUNTS, &range,
						sizeof(range), error);
	struct perfnet_thread_count count;
	struct perfnet_reader in;
	bool has_count;

	if (!reply)
		return false;

	in = reader_of(reply);
	has_count = perfnet_get(&in, &count, sizeof(count));
	for (u32 i = 0; i < set->len; i++) {
		g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);

		while (has_count && set->all[i].open && le32toh(count.index) == set->all[i].index) {
			take_thread(&count, readings->pdata[i], places);
			has_count = perfnet_get(&in, &count, sizeof(count));
		}
	}
	return !has_count ||
	       fail(error, EPROTO, "the target broke the protocol: a count has no event");
}

GPtrArray *counts_read(struct counts *counts, GError **error)
{
	g_autoptr(GPtrArray) readings =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	const struct reading nothing = { .where = ANYWHERE };

	/* With no process, an event is not counted, and may well be supported. */
	while (readings->len < counts->plan->events->len) {
		GArray *each = g_array_new(false, false, sizeof(nothing));

		g_ptr_array_add(readings, g_array_append_vals(each, &nothing, !counts->sets->len));
	}

	for (guint i = 0; i < counts->sets->len; i++)
		if (!(counts->options->aggregation == BY_THREAD ? read_threads : read_sums)
		     (counts->sets->pdata[i], readings, error))
			return NULL;
	return g_steal_pointer(&readings);
}
