// SPDX-License-Identifier: GPL-2.0
#include "measure/open.h"
#include "measure/walk.h"

bool follow_tasks(struct target *target, const struct options *options, u32 command,
		  GError **error)
{
	bool threads = options->tids->len;
	const struct perfnet_follow follow = {
		.flags = htole32((threads ? PERFNET_FOLLOW_THREADS : 0) |
				 (options->no_inherit ? 0 : PERFNET_FOLLOW_CHILDREN)),
	};
	g_autoptr(GByteArray) request = g_byte_array_new();

	append(request, &follow, sizeof(follow));
	append_ids(request, threads ? options->tids : options->pids);
	if (request->len == sizeof(follow))
		append_u32(request, htole32(command));
	return link_ask(target->link, PERFNET_FOLLOW, request->data, request->len, NULL, 0, error);
}

static bool add_thread(void *data, const struct perf_event_header *record,
		       GError **error G_GNUC_UNUSED)
{
	if (record->type == PERF_RECORD_FORK)
		g_array_append_val((GArray *)data,
				   ((const struct perfnet_fork_record *)record)->tid);
	return true;
}

static bool find_tasks(struct opening *opening, u32 command, GError **error)
{
	const struct options *options = opening->options;
	struct counters *counters = opening->counters;
	enum event_scope scope = counters->plan->scope;
	guint i;

	counters->following = scope != SCOPE_SYSTEM &&
			      (scope != SCOPE_COMMAND || !opening->counting);
	if (counters->following && !follow_tasks(counters->target, options, command, error))
		return false;

	if (scope == SCOPE_COMMAND)
		g_array_append_val(opening->tids, command);
	if (scope != SCOPE_THREADS)
		return true;

	g_array_append_vals(opening->tids, options->tids->data, options->tids->len);
	for (i = 0; i < options->pids->len; i++) {
		if (!walk_tasks(counters->target, PERFNET_WALK_NO_MAPS,
				g_array_index(options->pids, u32, i), add_thread, opening->tids,
				error))
			return false;
	}
	return opening->tids->len || fail(error, ESRCH, "the process has already ended");
}

static bool open_all(struct opening *opening, GError **error)
{
	struct counters *counters = opening->counters;
	bool any = opening->counting;
	u32 i;

	for (i = 0; i < opening->options->cpus->len; i++) {
		u32 cpu = g_array_index(opening->options->cpus, u32, i);

		if (!ids_contain(opening->cpus, cpu))
			return fail(error, ERROR_USAGE, "-C: the target has no CPU %u; it has %u",
				    cpu, opening->cpus->len);
	}

	/* A sample's counts are told apart by id, so then each thread needs its own. */
	for (i = 0; i < counters->len; i++) {
		counters->all[i].event = counters->plan->events->pdata[i];
		opening->one_id &= !(counters->all[i].event->attr.sample_type & PERF_SAMPLE_READ);
	}

	for (i = 0; i < counters->len; i++) {
		struct counter *counter = &counters->all[i];

		if (!counter_open(opening, counter, error))
			return false;
		any |= counter->open && (!i || counter->event->role == EVENT_USER);
	}
	return any || fail(error, ENOENT, "none of the events exists on the chosen CPUs");
}

struct counters *counters_open(struct target *target, const struct options *options,
			       const struct plan *plan, u32 command, GError **error)
{
	g_autoptr(GArray) cpus = target_cpus(target, "possible", error);
	g_autoptr(GArray) tids = g_array_new(false, false, sizeof(u32));
	struct counters *counters = g_new0(struct counters, 1);
	struct opening opening = {
		.counters = counters,
		.options = options,
		.counting = options->command == COMMAND_STAT,
		.cpus = cpus,
		.tids = tids,
		.one_id = true,
	};

	counters->target = target;
	counters->plan = plan;
	counters->len = plan->events->len;
	counters->all = g_new0(struct counter, counters->len);
	if (cpus && find_tasks(&opening, command, error) && open_all(&opening, error))
		return counters;

	counters_free(counters);
	return NULL;
}

void counters_free(struct counters *counters)
{
	u32 i;

	if (!counters)
		return;

	for (i = 0; i < counters->len && counters->all[i].cpus; i++) {
		g_array_unref(counters->all[i].cpus);
		g_array_unref(counters->all[i].ids);
		g_free(counters->all[i].cpu_ids);
		g_free(counters->all[i].cpu_open);
		g_free(counters->all[i].totals);
	}
	g_free(counters->all);
	g_free(counters);
}

/* One request for each run of events, so that they start together. */
bool counters_enable(struct counters *counters, u32 first, u32 end, GError **error)
{
	u32 i, start = 0, count = 0;

	for (i = first; i <= end; i++) {
		const struct counter *counter = i < end ? &counters->all[i] : NULL;
		const struct perfnet_range range = { htole32(start), htole32(count) };

		if (counter && !counter->open)
			continue;
		if (counter && !(counter->event->leader ?: counter->event)->attr.enable_on_exec) {
			start = count++ ? start : counter->index;
			continue;
		}
		if (count && !link_ask(counters->target->link, PERFNET_ENABLE, &range,
				       sizeof(range), NULL, 0, error))
			return false;
		count = 0;
	}
	return true;
}

bool counters_read(struct counters *counters, u32 first, u32 end, GError **error)
{
	g_autoptr(GByteArray) reply = NULL;
	u32 i, n, start = 0, count = 0;
	struct perfnet_range range;
	struct perfnet_reader in;

	for (i = first; i < end; i++) {
		if (counters->all[i].open && !count++)
			start = counters->all[i].index;
	}
	range = (struct perfnet_range) { htole32(start), htole32(count) };
	reply = link_call(counters->target->link, PERFNET_COUNTS, &range, sizeof(range), error);
	if (!reply)
		return false;

	in = reader_of(reply);
	for (i = first; i < end; i++) {
		struct counter *counter = &counters->all[i];

		for (n = 0; counter->open && n < counter_nr_cpus(counter); n++) {
			counter->totals[n].value = perfnet_get_le64(&in);
			counter->totals[n].enabled = perfnet_get_le64(&in);
			counter->totals[n].running = perfnet_get_le64(&in);
			counter->totals[n].lost = perfnet_get_le64(&in);
		}
	}
	return !in.failed ||
	       fail(error, EPROTO, "the target broke the protocol: counts are missing");
}
