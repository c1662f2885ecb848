// SPDX-License-Identifier: GPL-2.0
#include "events/cgroup.h"
#include "measure/counters.h"
#include "measure/follow.h"
#include "measure/threads.h"
#include "options/value.h"
#include "util/message.h"

/* What holds for all the events of a plan. */
struct opening {
	struct counters *counters;
	const struct options *options;
	bool counting;		/* stat: no rings, and no event is essential */
	GArray *cpus;		/* all that the target can have */
	GArray *tids;		/* empty unless the events are per task */
	bool one_id;		/* an event's threads may share an id */
	bool may_end;		/* nobody has named @tids, so it is no fault if they are gone */
};

static bool is_per_task(const struct opening *opening, const struct event *event)
{
	return opening->tids->len && !event_is_always_cpu_wide(event);
}

/* A group is scheduled as one, so its members go where the leader goes. */
static GArray *cpus_for(const struct opening *opening, const struct event *event)
{
	const GArray *limit = (event->leader ?: event)->cpus;
	GArray *cpus = g_array_new(false, false, sizeof(u32));
	guint i;

	if (opening->counting && is_per_task(opening, event) &&
	    !(event->leader ?: event)->on_each_cpu)
		return cpus;

	/* A task that is sampled on one CPU can exec on another, or be woken there. */
	if (event->role == EVENT_TRACKING || event->wait_role == WAIT_WAKEUP ||
	    !opening->options->cpus->len)
		g_array_append_vals(cpus, opening->cpus->data, opening->cpus->len);
	else
		g_array_append_vals(cpus, opening->options->cpus->data,
				    opening->options->cpus->len);
	for (i = cpus->len; limit && i--;) {
		if (!value_has_id(limit, g_array_index(cpus, u32, i)))
			g_array_remove_index(cpus, i);
	}
	return cpus;
}

static u32 flags_for(const struct opening *opening, const struct event *event)
{
	const struct counters *counters = opening->counters;
	u32 flags = PERFNET_OPEN_PARTIAL | (opening->one_id ? PERFNET_OPEN_ONE_ID : 0) |
		    (event->is_compact ? PERFNET_OPEN_COMPACT : 0) |
		    (event->is_compact && event->unwinds ? PERFNET_OPEN_UNWIND : 0) |
		    (event->selector == SELECTOR_TARGET ? PERFNET_OPEN_FOLLOW : 0);

	if (event->role == EVENT_MARKER)
		return flags | PERFNET_OPEN_MARKER |
		       (counters->following && counters->target->caps & PERFNET_CAP_FOLLOW ?
			PERFNET_OPEN_FOLLOW : 0);
	if (event->role == EVENT_USER && counters->plan->scope == SCOPE_FOLLOW &&
	    !event_is_always_cpu_wide(event))
		flags |= PERFNET_OPEN_FOLLOW;
	return flags;
}

static struct counter *counter_of(struct counters *counters, const struct event *event)
{
	guint i;

	if (!event || !g_ptr_array_find(counters->plan->events, event, &i))
		return NULL;
	return &counters->all[i];
}

static GByteArray *ask_to_open(const struct opening *opening, struct counter *counter,
			       GError **error)
{
	const struct event *event = counter->event;
	const struct counter *leader = counter_of(opening->counters, event->leader);
	u32 nr_tids = is_per_task(opening, event) ? opening->tids->len : 0;
	const struct perfnet_open open = {
		.index = htole32(opening->counters->nr_open),
		.leader = htole32(leader && leader->open ? leader->index : PERFNET_NO_LEADER),
		.flags = htole32(flags_for(opening, event)),
		.attr_size = htole32(event->attr.size),
		.nr_cpus = htole32(counter->cpus->len),
		.nr_tids = htole32(nr_tids),
	};
	g_autoptr(GByteArray) request = g_byte_array_new();
	g_autofree char *cgroup = event->cgroup ? cgroup_plain_name(event->cgroup) : NULL;
	struct perf_event_attr attr = event->attr;

	if (leader && (!leader->open || leader->event->is_broken)) {
		fail(error, EOPNOTSUPP, "%s", g_strerror(EOPNOTSUPP));
		return NULL;
	}
	/* The sender's own switches would keep it awake for ever. */
	if (event->is_trigger ||
	    (opening->options->no_delay && event->role != EVENT_TRACKING && !event->wait_role))
		attr.wakeup_events = 1;
	/* That depth is for the host's unwinder, and the kernel would refuse it. */
	if (event->unwinds && !event->is_compact)
		attr.sample_max_stack = 0;

	append(request, &open, sizeof(open));
	append(request, &attr, attr.size);
	append_ids(request, counter->cpus);
	if (nr_tids)
		append_ids(request, opening->tids);
	append_text(request, event->filter ?: "");
	append_text(request, cgroup ?: "");
	if (request->len > PERFNET_MAX_REQUEST && nr_tids > PERFNET_MAX_REQUEST / 8) {
		fail(error, E2BIG, "%u threads are above a request's limit of 128 KiB; %s", nr_tids,
		     "choose some with -t, or use -a");
		return NULL;
	}
	return link_call(opening->counters->target->link, PERFNET_OPEN, request->data, request->len,
			 error);
}

static bool take_slots(struct counter *counter, const GByteArray *reply, GError **error)
{
	g_autoptr(GString) lacking = g_string_new(NULL);
	u32 per_cpu = reply->len / sizeof(struct perfnet_slot) / counter_nr_cpus(counter);
	struct perfnet_reader in = reader_of(reply);
	u32 n, t;

	if (!per_cpu)
		return fail(error, EPROTO, "the target broke the protocol: an event has no ids");

	for (n = 0; n < counter_nr_cpus(counter); n++) {
		u32 code = 0;

		for (t = 0; t < per_cpu; t++) {
			struct perfnet_slot slot;
			u64 id;

			perfnet_get(&in, &slot, sizeof(slot));
			id = le64toh(slot.id);
			if (!t || id != counter->cpu_ids[n])
				g_array_append_val(counter->ids, id);
			counter->cpu_ids[n] = id;
			counter->cpu_open[n] |= !slot.error;
			code = le32toh(slot.error);
		}
		if (counter->cpus->len && (code == ENOENT || code == EOPNOTSUPP))
			g_string_append_printf(lacking, ",%u",
					       g_array_index(counter->cpus, u32, n));
	}
	if (lacking->len)
		message_warn("%s does not exist on CPU %s; it is measured on the others",
			     counter->event->name, lacking->str + 1);
	return true;
}

static bool explain_refusal(const struct event *event, GError *refusal, GError **error)
{
	/* If the target sent no sentence, it was the kernel that refused the attr. */
	if (!strcmp(refusal->message, g_strerror(refusal->code)))
		return event_explain(event, refusal->code, error);
	return fail(error, refusal->code, "cannot open %s: %s", event->name, refusal->message);
}

/* On a hybrid CPU an event may exist for only some kinds of core, and stat needs no event. */
static bool can_do_without(const struct opening *opening, const struct counter *counter,
			   GError *refusal)
{
	g_autofree char *cpus = value_format_ids(counter->cpus);
	g_autoptr(GError) why = NULL;

	if (opening->may_end && refusal->code == ESRCH)
		return true;
	if (!event_is_absent(counter->event, refusal->code))
		return false;
	if (!opening->counting && counter->event->cpus) {
		explain_refusal(counter->event, refusal, &why);
		message_warn("on CPU %s: %s", cpus, why->message);
	}
	return opening->counting || counter->event->cpus;
}

static void counter_clear(struct counter *counter)
{
	g_clear_pointer(&counter->cpus, g_array_unref);
	g_clear_pointer(&counter->ids, g_array_unref);
	g_free(counter->cpu_ids);
	g_free(counter->cpu_open);
	g_free(counter->totals);
}

/* This is done for each try, since a fallback may change the event's CPUs. */
static void counter_lay_out(const struct opening *opening, struct counter *counter)
{
	counter_clear(counter);
	counter->cpus = cpus_for(opening, counter->event);
	counter->ids = g_array_new(false, false, sizeof(u64));
	counter->cpu_ids = g_new0(u64, counter_nr_cpus(counter));
	counter->cpu_open = g_new0(bool, counter_nr_cpus(counter));
	counter->totals = g_new0(struct totals, counter_nr_cpus(counter));
}

/* Also true, with ->open unset, for an event that the measurement can do without. */
static bool counter_open(const struct opening *opening, struct counter *counter, GError **error)
{
	struct counters *counters = opening->counters;
	g_autoptr(GByteArray) reply = NULL;
	g_autoptr(GError) refusal = NULL;

	do {
		counter_lay_out(opening, counter);
		if (counter->event->role == EVENT_TOOL ||
		    (!counter->cpus->len &&
		     !(opening->counting && is_per_task(opening, counter->event))))
			return true;

		g_clear_error(&refusal);
		reply = ask_to_open(opening, counter, &refusal);
		if (link_failure(counters->target->link))
			return fail(error, refusal->code, "%s", refusal->message);
	} while (!reply && event_fall_back(counter->event, refusal->code));

	if (!reply)
		return can_do_without(opening, counter, refusal) ||
		       explain_refusal(counter->event, refusal, error);

	counter->open = true;
	counter->index = counters->nr_open++;
	return take_slots(counter, reply, error) && event_accept(counter->event, error);
}

static bool find_tasks(struct opening *opening, u32 command, GError **error)
{
	g_autoptr(GArray) threads = g_array_new(false, false, sizeof(struct thread_name));
	const struct options *options = opening->options;
	struct counters *counters = opening->counters;
	enum event_scope scope = counters->plan->scope;
	guint i;

	counters->following = scope != SCOPE_SYSTEM &&
			      (scope != SCOPE_COMMAND || !opening->counting);
	if (counters->following && !follow_tasks(counters->target, options, command, error))
		return false;
	if (options_select_tasks(options))
		return follow_selection(counters->target, options, counters->plan, error);

	if (scope == SCOPE_COMMAND) {
		counters->command = command;
		g_array_append_val(opening->tids, command);
	}
	if (scope != SCOPE_THREADS)
		return true;

	g_array_append_vals(opening->tids, options->tids->data, options->tids->len);
	if (!threads_list_each(counters->target, options->pids, threads, error))
		return false;
	for (i = 0; i < threads->len; i++)
		g_array_append_val(opening->tids,
				   g_array_index(threads, struct thread_name, i).tid);
	return opening->tids->len || fail(error, ESRCH, "the process has already ended");
}

static bool open_all(struct opening *opening, GError **error)
{
	struct counters *counters = opening->counters;
	bool any = opening->counting, pmus_by_cpu = false;
	u32 i;

	for (i = 0; i < opening->options->cpus->len; i++) {
		u32 cpu = g_array_index(opening->options->cpus, u32, i);

		if (!value_has_id(opening->cpus, cpu))
			return fail(error, ERROR_USAGE, "%s-C: the target has no CPU %u; it has %u",
				    opening->counting ? "No supported events found. " : "", cpu,
				    opening->cpus->len);
	}

	for (i = 0; i < counters->len; i++)
		counters->all[i].event = counters->plan->events->pdata[i];

	for (i = 0; i < counters->len; i++) {
		struct counter *counter = &counters->all[i];

		/* A cluster that is offline refuses nothing, so it learns from the one before. */
		if (pmus_by_cpu)
			event_select_pmu_by_cpu(counter->event);
		if (!counter_open(opening, counter, error))
			return false;
		pmus_by_cpu |= counter->open && counter->event->pmu_by_cpu;
		any |= counter->open && (!i || counter->event->role == EVENT_USER);
	}
	return any || fail(error, ENOENT, "none of the events can be opened on the chosen CPUs");
}

/* With a NULL ->tids, the options and @command say which tasks are meant. */
static struct counters *open_plan(struct opening opening, struct counters start, u32 command,
				  GError **error)
{
	g_autoptr(GArray) cpus = target_cpus(start.target, "possible", error);
	g_autoptr(GArray) found = g_array_new(false, false, sizeof(u32));
	struct counters *counters = g_memdup2(&start, sizeof(start));

	counters->len = start.plan->events->len;
	counters->all = g_new0(struct counter, counters->len);
	opening.counters = counters;
	opening.counting = opening.options->command == COMMAND_STAT;
	opening.cpus = cpus;
	opening.may_end = opening.tids;
	opening.tids = opening.tids ?: found;
	opening.one_id = plan_shares_ids(start.plan);
	if (cpus && (opening.may_end || find_tasks(&opening, command, error)) &&
	    open_all(&opening, error))
		return counters;

	counters_free(counters);
	return NULL;
}

struct counters *counters_open(struct target *target, const struct options *options,
			       const struct plan *plan, u32 command, GError **error)
{
	return open_plan((struct opening){ .options = options },
			 (struct counters){ .target = target, .plan = plan }, command, error);
}

struct counters *counters_open_threads(struct target *target, const struct options *options,
				       const struct plan *plan, GArray *tids, u32 nr_open,
				       GError **error)
{
	return open_plan((struct opening){ .options = options, .tids = tids },
			 (struct counters){ .target = target, .plan = plan, .nr_open = nr_open }, 0,
			 error);
}

void counters_free(struct counters *counters)
{
	u32 i;

	if (!counters)
		return;

	for (i = 0; i < counters->len; i++)
		counter_clear(&counters->all[i]);
	g_free(counters->all);
	g_free(counters);
}

/* Consecutive events share one request, so that they start together. */
static bool switch_chosen(struct counters *counters, const bool *chosen, u16 type, GError **error)
{
	u32 i, start = 0, count = 0;

	for (i = 0; i <= counters->len; i++) {
		const struct counter *counter = i < counters->len ? &counters->all[i] : NULL;
		const struct perfnet_range range = { htole32(start), htole32(count) };

		if (counter && !counter->open)
			continue;
		if (counter && chosen[i]) {
			start = count++ ? start : counter->index;
			continue;
		}
		if (count &&
		    !link_ask(counters->target->link, type, &range, sizeof(range), NULL, 0, error))
			return false;
		count = 0;
	}
	return true;
}

bool counters_enable(struct counters *counters, u32 first, u32 end, GError **error)
{
	bool chosen[PERFNET_MAX_EVENTS] = {};

	for (u32 i = first; i < end; i++) {
		const struct event *event = counters->all[i].event;

		chosen[i] = !(event->leader ?: event)->attr.enable_on_exec;
	}
	return switch_chosen(counters, chosen, PERFNET_ENABLE, error);
}

bool counters_switch(struct counters *counters, const char *name, bool on, GError **error)
{
	bool chosen[PERFNET_MAX_EVENTS] = {};

	for (u32 i = 0; i < counters->len; i++) {
		const struct event *event = counters->all[i].event;

		chosen[i] = event->role != EVENT_TRACKING &&
			    (!name || g_str_equal(event->name, name));
	}
	return switch_chosen(counters, chosen, on ? PERFNET_ENABLE : PERFNET_DISABLE, error);
}

struct perfnet_range counters_range(const struct counters *counters, u32 first, u32 end)
{
	u32 start = 0, count = 0;

	for (u32 i = first; i < end; i++) {
		if (counters->all[i].open && !count++)
			start = counters->all[i].index;
	}
	return (struct perfnet_range) { htole32(start), htole32(count) };
}

bool counters_read(struct counters *counters, u32 first, u32 end, GError **error)
{
	const struct perfnet_range range = counters_range(counters, first, end);
	g_autoptr(GByteArray) reply = NULL;
	struct perfnet_reader in;
	u32 i, n;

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
