// SPDX-License-Identifier: GPL-2.0
#include <perfnet/unwind.h>

#include "measure/threads.h"
#include "options/value.h"
#include "pipeline/blocked.h"
#include "symbols/kernel_stack.h"
#include "util/message.h"

#define TIDS_AT_ONCE	256

struct census {
	struct live_source *live;
	const struct event *event;
	GArray *threads;
	struct kernel_stacks stacks;
};

void blocked_event_init(struct event *event, const struct event *like)
{
	*event = (struct event) {
		.name = (char *)OFF_CPU_NAME,
		.attr.sample_type = SAMPLE_COMMON_FIELDS | PERF_SAMPLE_PERIOD |
				    PERF_SAMPLE_CALLCHAIN,
		.attr.sample_max_stack = like->attr.sample_max_stack,
		.unwinds = like->unwinds,
		.is_compact = true,
	};
}

/* After a delay there may be children, and only the stage can tell them from other tasks. */
static bool list_threads(struct census *census, GError **error)
{
	const struct options *options = census->live->options;
	const GArray *named = options_named_tasks(options);
	struct target *target = census->live->target;
	GArray *threads = census->threads;
	guint kept = 0;

	if (named->len && !options->delay.is_set ?
	    !threads_list_each(target, named, threads, error) :
	    !threads_list(target, 0, threads, error))
		return false;

	for (guint i = 0; i < threads->len; i++) {
		struct thread_name thread = g_array_index(threads, struct thread_name, i);

		if (!options->tids->len || value_has_id(options->tids, thread.tid))
			g_array_index(threads, struct thread_name, kept++) = thread;
	}
	g_array_set_size(threads, kept);
	return true;
}

/* @dump may be empty. The unwinder finds it where the module's writer puts one. */
static void queue_thread(struct census *census, struct sample sample, const char *kernel_stack,
			 const u8 *dump, u32 dump_size)
{
	const struct perfnet_stack stack = {
		.size = sizeof(stack) + dump_size,
		.end = dump_size ? PERFNET_END_NOT_YET : PERFNET_END_NO_USER,
	};
	g_autoptr(GArray) chain = g_array_new(false, false, sizeof(u64));
	g_autoptr(GByteArray) out = g_byte_array_new();

	g_array_append_vals(chain, &(u64){ PERF_CONTEXT_KERNEL }, 1);
	kernel_stacks_parse(&census->stacks, kernel_stack, chain);
	if (dump_size && !census->event->unwinds)
		g_array_append_vals(chain, (u64[]){ PERF_CONTEXT_USER, load_u64(dump) }, 2);

	sample.chain_len = chain->len;
	memcpy(sample_append(out, census->event->attr.sample_type, 0, &sample), chain->data,
	       chain->len * sizeof(u64));
	append(out, &stack, sizeof(stack));
	append(out, dump, dump_size);
	((struct perf_event_header *)out->data)->size = out->len;
	tracker_queue(census->live->tracker, census->event, out->data, out->len);
}

static struct sample sample_of(const struct census *census, guint index, u64 time, u8 state)
{
	const struct thread_name *id = &g_array_index(census->threads, struct thread_name, index);

	return (struct sample) { .pid = id->pid, .tid = id->tid, .time = time, .period = state };
}

static bool take_thread(struct census *census, guint index, u64 time, struct perfnet_reader *in)
{
	struct perfnet_blocked blocked;
	const char *kernel_stack;
	const u8 *dump;
	u32 size;

	perfnet_get(in, &blocked, sizeof(blocked));
	size = le32toh(blocked.dump_size);
	dump = perfnet_take(in, size);
	kernel_stack = perfnet_get_text(in);
	if (in->failed || size % sizeof(u64) || size > PERFNET_BLOCKED_MAX_DUMP ||
	    le32toh(blocked.tid) != sample_of(census, index, 0, 0).tid)
		return false;

	if (!strchr("RXZ", blocked.state))
		queue_thread(census, sample_of(census, index, time, blocked.state), kernel_stack,
			     dump, size);
	return true;
}

/* Moves *@next past those that the target has answered for. */
static bool ask_for_threads(struct census *census, guint *next, GError **error)
{
	guint first = *next, end = MIN(first + TIDS_AT_ONCE, census->threads->len);
	g_autoptr(GByteArray) request = g_byte_array_new();
	g_autoptr(GByteArray) reply = NULL;
	struct perfnet_reader in;
	u64 time;

	for (guint i = first; i < end; i++)
		append_u32(request, htole32(sample_of(census, i, 0, 0).tid));
	reply = link_call(census->live->target->link, PERFNET_BLOCKED, request->data, request->len,
			  error);
	if (!reply)
		return false;

	in = reader_of(reply);
	time = perfnet_get_le64(&in);
	while (in.left && *next < end && take_thread(census, *next, time, &in))
		++*next;
	return (*next > first && !in.left && !in.failed) ||
	       fail(error, EPROTO, "the target broke the protocol: a blocked task is malformed");
}

bool blocked_queue_all(struct live_source *live, const struct event *event, u64 began,
		       GError **error)
{
	g_autoptr(GArray) threads = g_array_new(false, false, sizeof(struct thread_name));
	struct census census = { live, event, threads, {} };
	bool ok = list_threads(&census, error);
	guint next = 0;

	kernel_stacks_init(&census.stacks, live->kernel);
	if (!(live->target->caps & PERFNET_CAP_BLOCKED)) {
		message_info("the tasks that are blocked now will have no stack, since the target's perfnet is too old; update it");
		for (; next < threads->len; next++)
			queue_thread(&census, sample_of(&census, next, began, STATE_UNKNOWN), "",
				     NULL, 0);
	}
	while (ok && next < threads->len)
		ok = ask_for_threads(&census, &next, error);
	kernel_stacks_clear(&census.stacks);
	return ok;
}
