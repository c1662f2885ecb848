// SPDX-License-Identifier: GPL-2.0
/*
 * A sample comes with frames that the module has found, or a dump, or the first and then the
 * second. The module's frames are checked against the maps of the sample's time, and a dump is
 * stepped here by the same code and tables. The expander leaves the module's stack where a
 * sample of perf's has its user registers.
 */
#include "pipeline/unwinder.h"
#include "pipeline/uploader.h"
#include "pipeline/user_stack.h"

#define LONGEST_RECORD	(UINT16_MAX / 8 * 8)

struct unwinder {
	struct stage stage;
	struct live_source *live;
	const struct machine *machine;
	struct uploader *uploader;
	GByteArray *out;

	/* The present sample's. */
	const struct ordered_record *record;
	struct user_stack stack;
};

/* @in is at the stack's words. A frame in a map that the module did not know is the last. */
static int take_frames(struct unwinder *unwinder, const struct perfnet_stack *stack,
		       struct perfnet_reader *in)
{
	u64 time = unwinder->record->sample.time, frame = 0;
	u64 age = (u64)stack->age_high << 16 | stack->age_low;
	u64 indexed = time - MIN(time, age << PERFNET_AGE_SHIFT);
	size_t len = stack->nr_words * sizeof(u32);
	struct perfnet_reader words = { perfnet_take(in, len + len % sizeof(u64)), len, false };

	if (in->failed)
		return PERFNET_END_BROKEN;

	while (words.left) {
		u32 word = perfnet_get_le32(&words);
		const struct map *map;

		if (unwinder->stack.nr_frames == unwinder->stack.depth)
			return PERFNET_END_DEPTH;
		if (word & 1)
			frame = (u64)(word >> 1) << 32 | perfnet_get_le32(&words);
		else
			frame += (int32_t)word / 2;
		unwinder->stack.frames[unwinder->stack.nr_frames++] = frame;

		map = user_stack_map(&unwinder->stack, frame);
		if (map && map->since > indexed && age)
			return END_REMAPPED;
	}
	return stack->end < PERFNET_NR_ENDS ? stack->end : PERFNET_END_BROKEN;
}

/* @end is what reading the dump has given. */
static int step_dump(struct unwinder *unwinder, int end)
{
	end = user_stack_step(&unwinder->stack, end, unwinder->record->may_wait);
	if (end != MUST_WAIT && end != PERFNET_END_NO_USER)
		unwinder->live->stats->chains.dumps++;
	return end;
}

/* @in has all of the sample from the place of the user registers on. It is left after the stack. */
static int unwind(struct unwinder *unwinder, struct perfnet_reader *in)
{
	struct perfnet_reader rest;
	struct perfnet_stack stack;
	int end;

	if (!unwinder->record->event->is_compact) {
		end = dump_from_perf(&unwinder->stack.dump, in,
				     unwinder->record->attr->sample_regs_user, unwinder->machine);
		return step_dump(unwinder, end);
	}

	rest = *in;
	perfnet_take(in, in->left);
	if (!perfnet_get(&rest, &stack, sizeof(stack)))
		return unwinder->record->sample.pid ? END_NOT_TAKEN : PERFNET_END_NO_USER;
	end = take_frames(unwinder, &stack, &rest);
	return end ?: step_dump(unwinder, dump_from_module(&unwinder->stack.dump, &rest));
}

/* The frames go after the kernel's, and @rest in the place of the stack. */
static void emit(struct unwinder *unwinder, const struct perfnet_reader *rest)
{
	const struct sample *sample = &unwinder->record->sample;
	const u8 *start = (const u8 *)unwinder->record->header;
	const u8 *chain_end = sample->chain + sample->chain_len * sizeof(u64);
	size_t room = (LONGEST_RECORD - sample->regs_at - rest->left) / sizeof(u64);
	const struct user_stack *stack = &unwinder->stack;
	u64 added = MIN(stack->nr_frames ? stack->nr_frames + 1 : 0, room);
	GByteArray *out = g_byte_array_set_size(unwinder->out, 0);

	append(out, start, sample->chain - sizeof(u64) - start);
	append_u64(out, sample->chain_len + added);
	append(out, sample->chain, chain_end - sample->chain);
	if (added) {
		append_u64(out, PERF_CONTEXT_USER);
		append(out, stack->frames, (added - 1) * sizeof(u64));
	}
	append(out, chain_end, start + sample->regs_at - chain_end);
	append(out, rest->next, rest->left);

	((struct perf_event_header *)out->data)->size = out->len;
	stage_emit(&unwinder->stage, unwinder->record->event, (void *)out->data);
}

static void unwinder_take(struct stage *stage, const struct ordered_record *record)
{
	struct unwinder *unwinder = (struct unwinder *)stage;
	const struct sample *sample = &record->sample;
	struct perfnet_reader in = {
		.next = (const u8 *)record->header + sample->regs_at,
		.left = record->header->size - sample->regs_at,
	};
	int end;

	if (record->header->type != PERF_RECORD_SAMPLE) {
		stage_emit(stage, record->event, record->header);
		return;
	}

	unwinder->record = record;
	user_stack_begin(&unwinder->stack, record->tasks, sample,
			 record->event->attr.sample_max_stack);
	end = unwind(unwinder, &in);
	if (end == MUST_WAIT) {
		stage_await_poll(stage);
		return;
	}

	chain_stats_add(&unwinder->live->stats->chains, end,
			unwinder->stack.map ? map_file(unwinder->stack.map)->name : NULL);
	tracker_touch_callers(unwinder->live->tracker, sample, unwinder->stack.frames,
			      unwinder->stack.nr_frames);
	emit(unwinder, &in);
}

static bool unwinder_claim(struct stage *stage G_GNUC_UNUSED, struct event *event)
{
	struct perf_event_attr *attr = &event->attr;

	if (!event->unwinds)
		return false;

	attr->sample_type &= ~(u64)SAMPLE_DUMP_FIELDS;
	attr->sample_regs_user = 0;
	attr->sample_stack_user = 0;
	attr->exclude_callchain_user = 0;
	return true;
}

static bool unwinder_poll(struct stage *stage, bool is_recording, GError **error)
{
	struct unwinder *unwinder = (struct unwinder *)stage;
	bool ok = !is_recording ||
		  uploader_step(unwinder->uploader, unwinder->live->pass_time, error);

	tables_step(unwinder->stack.tables, stage->consumer->output);
	stage->is_busy = tables_are_busy(unwinder->stack.tables) ||
			 uploader_is_busy(unwinder->uploader);
	return ok;
}

static void unwinder_free(struct stage *stage)
{
	struct unwinder *unwinder = (struct unwinder *)stage;

	uploader_free(unwinder->uploader);
	tables_free(unwinder->stack.tables);
	g_byte_array_unref(unwinder->out);
	g_free(unwinder);
}

struct stage *unwinder_new(struct live_source *live)
{
	static const struct stage_ops ops = {
		.claim = unwinder_claim,
		.take = unwinder_take,
		.poll = unwinder_poll,
		.free = unwinder_free,
	};
	struct unwinder *unwinder = g_new0(struct unwinder, 1);

	unwinder->stage.ops = &ops;
	unwinder->live = live;
	unwinder->machine = machine_of(live->target->machine);
	unwinder->stack.tables = tables_new(live->files);
	unwinder->uploader = uploader_new(live->files, unwinder->stack.tables);
	unwinder->out = g_byte_array_new();
	return &unwinder->stage;
}
