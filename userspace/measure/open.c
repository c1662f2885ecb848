// SPDX-License-Identifier: GPL-2.0
#include "measure/open.h"
#include "options/value.h"
#include "util/message.h"

static bool is_per_task(const struct opening *opening, const struct event *event)
{
	return opening->tids->len && event->role != EVENT_MARKER;
}

/* A group is scheduled as one, so its members go where the leader goes. */
static GArray *cpus_for(const struct opening *opening, const struct event *event)
{
	const GArray *limit = (event->leader ?: event)->cpus;
	GArray *cpus = g_array_new(false, false, sizeof(u32));
	guint i;

	if (opening->counting && is_per_task(opening, event) && !opening->options->cpus->len)
		return cpus;

	/* A task that is sampled on one CPU can exec on another. */
	if (event->role == EVENT_TRACKING || !opening->options->cpus->len)
		g_array_append_vals(cpus, opening->cpus->data, opening->cpus->len);
	else
		g_array_append_vals(cpus, opening->options->cpus->data,
				    opening->options->cpus->len);
	for (i = cpus->len; limit && i--;) {
		if (!ids_contain(limit, g_array_index(cpus, u32, i)))
			g_array_remove_index(cpus, i);
	}
	return cpus;
}

static u32 flags_for(const struct opening *opening, const struct event *event)
{
	const struct counters *counters = opening->counters;
	u32 flags = PERFNET_OPEN_PARTIAL | (opening->one_id ? PERFNET_OPEN_ONE_ID : 0);

	if (event->role == EVENT_MARKER)
		return flags | PERFNET_OPEN_MARKER |
		       (counters->following && counters->target->caps & PERFNET_CAP_FOLLOW ?
			PERFNET_OPEN_FOLLOW : 0);
	if (event->role == EVENT_USER && counters->plan->scope == SCOPE_FOLLOW)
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
	struct perf_event_attr attr = event->attr;

	if (leader && !leader->open) {
		fail(error, EOPNOTSUPP, "%s", g_strerror(EOPNOTSUPP));
		return NULL;
	}
	if (event->is_trigger || (opening->options->no_delay && event->role != EVENT_TRACKING))
		attr.wakeup_events = 1;

	append(request, &open, sizeof(open));
	append(request, &attr, attr.size);
	append_ids(request, counter->cpus);
	if (nr_tids)
		append_ids(request, opening->tids);
	append_text(request, event->filter ?: "");
	append_text(request, event->cgroup ?: "");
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

/* For one kind of core of several, the other kinds' events may still open. */
static bool can_do_without(const struct opening *opening, const struct counter *counter, int code)
{
	g_autofree char *cpus = value_format_ids(counter->cpus);

	if (code != ENOENT && code != EOPNOTSUPP && code != ENODEV && code != ENXIO)
		return false;
	if (!opening->counting && counter->event->cpus)
		message_warn("%s does not exist on CPU %s", counter->event->name, cpus);
	return opening->counting || counter->event->cpus;
}

static bool explain(const struct event *event, GError *refusal, GError **error)
{
	/* With no sentence from the target, the number is the kernel's verdict on the attr. */
	if (!strcmp(refusal->message, g_strerror(refusal->code)))
		return event_explain(event, refusal->code, error);
	return fail(error, refusal->code, "cannot open %s: %s", event->name, refusal->message);
}

bool counter_open(const struct opening *opening, struct counter *counter, GError **error)
{
	struct counters *counters = opening->counters;
	g_autoptr(GByteArray) reply = NULL;
	g_autoptr(GError) refusal = NULL;

	counter->cpus = cpus_for(opening, counter->event);
	counter->ids = g_array_new(false, false, sizeof(u64));
	counter->cpu_ids = g_new0(u64, counter_nr_cpus(counter));
	counter->cpu_open = g_new0(bool, counter_nr_cpus(counter));
	counter->totals = g_new0(struct totals, counter_nr_cpus(counter));
	if (!counter->cpus->len && !(opening->counting && is_per_task(opening, counter->event)))
		return true;

	do {
		g_clear_error(&refusal);
		reply = ask_to_open(opening, counter, &refusal);
		if (link_failure(counters->target->link))
			return fail(error, refusal->code, "%s", refusal->message);
	} while (!reply && event_fall_back(counter->event, refusal->code));

	if (!reply)
		return can_do_without(opening, counter, refusal->code) ||
		       explain(counter->event, refusal, error);

	counter->open = true;
	counter->index = counters->nr_open++;
	return take_slots(counter, reply, error);
}
