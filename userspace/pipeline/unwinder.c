// SPDX-License-Identifier: GPL-2.0
/*
 * A sample comes with frames that the module has found, or a dump, or the first and then the
 * second. The module's frames are checked against the maps of the sample's time, and a dump is
 * stepped here by the same code and tables. The expander leaves the module's stack where a
 * sample of perf's has its user registers.
 */
#include "lib/unwind_table.h"
#include "pipeline/unwinder.h"
#include "pipeline/uploader.h"
#include "unwind/dump.h"

#define LONGEST_RECORD	(UINT16_MAX / 8 * 8)

/* In place of an end: the sample must wait for a table. */
#define MUST_WAIT	(-1)

struct unwinder {
	struct stage stage;
	struct live_source *live;
	struct tables *tables;
	struct uploader *uploader;
	u64 regs_mask;			/* of perf's dumps */
	GByteArray *out;

	/* The present sample's. */
	const struct ordered_record *record;
	const struct map *map;		/* of the last frame that had one */
	u32 nr_frames, depth;
	u64 frames[PERFNET_UNWIND_MAX_DEPTH];
	struct dump dump;
};

static const struct map *map_of(struct unwinder *unwinder, u64 address)
{
	const struct ordered_record *record = unwinder->record;
	const struct map *map = unwinder->map;

	if (!map || address < map->start || address >= map->end)
		map = tasks_map_at(record->tasks, record->sample.pid, address);
	if (!map || map->is_data)
		return NULL;
	unwinder->map = map;
	return map;
}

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

		if (unwinder->nr_frames == unwinder->depth)
			return PERFNET_END_DEPTH;
		if (word & 1)
			frame = (u64)(word >> 1) << 32 | perfnet_get_le32(&words);
		else
			frame += (int32_t)word / 2;
		unwinder->frames[unwinder->nr_frames++] = frame;

		map = map_of(unwinder, frame);
		if (map && map->since > indexed && age)
			return END_REMAPPED;
	}
	return stack->end < PERFNET_NR_ENDS ? stack->end : PERFNET_END_BROKEN;
}

/* Returns 0 and sets *@rule, or else an end. */
static int find_rule(struct unwinder *unwinder, const struct map *map, u64 address,
		     const struct perfnet_unwind_rule **rule)
{
	static const struct perfnet_unwind_rule by_frame = { .kind = PERFNET_RULE_FRAME };
	const struct table *table;

	/* Only a sample that has come very late meets a map that is younger than itself. */
	if (map->since > unwinder->record->sample.time)
		return END_REMAPPED;

	*rule = &by_frame;
	if (file_is_generated(map_file(map)))
		return 0;

	table = tables_get(unwinder->tables, map_file(map));
	if (table->is_pending && stage_await_poll(&unwinder->stage, unwinder->record))
		return MUST_WAIT;
	if (!table->bytes)
		return END_NO_FILE;
	*rule = perfnet_table_rule(g_bytes_get_data(table->bytes, NULL), address - map->bias);
	return 0;
}

/* A signature takes the bits above the address space, at whose top the kernel maps the vDSO. */
static u64 code_mask_of(const struct ordered_record *record, u64 sp)
{
	return UINT64_MAX >> __builtin_clzll(tasks_top(record->tasks, record->sample.pid) | sp | 1);
}

/* @end is what reading the dump has given. */
static int step_dump(struct unwinder *unwinder, int end)
{
	struct perfnet_stepper *stepper = &unwinder->dump.stepper;

	if (!end && stepper->abi->has_link_register)
		stepper->code_mask = code_mask_of(unwinder->record, stepper->at.sp);

	while (!end && unwinder->nr_frames < unwinder->depth) {
		const struct map *map = map_of(unwinder, stepper->at.ip);
		const struct perfnet_unwind_rule *rule = NULL;

		if (!map) {
			end = PERFNET_END_BROKEN;
			break;
		}
		end = find_rule(unwinder, map, stepper->at.ip, &rule);
		unwinder->frames[unwinder->nr_frames++] = end ? stepper->at.ip :
							  perfnet_stepper_frame(stepper, rule);
		end = end ?: perfnet_stepper_step(stepper, rule, dump_peek);
	}

	/* The first frame is true even where no code is known. */
	if (!unwinder->nr_frames && end != PERFNET_END_NO_USER && stepper->at.ip)
		unwinder->frames[unwinder->nr_frames++] = stepper->at.ip;
	if (end != MUST_WAIT && end != PERFNET_END_NO_USER)
		unwinder->live->stats->chains.dumps++;
	return end ?: PERFNET_END_DEPTH;
}

/* @in has all of the sample from the place of the user registers on. It is left after the stack. */
static int unwind(struct unwinder *unwinder, struct perfnet_reader *in)
{
	struct perfnet_reader rest;
	struct perfnet_stack stack;
	int end;

	if (!unwinder->record->event->is_compact) {
		bool is_arm64 = !strcmp(unwinder->live->target->machine, "aarch64");

		end = dump_from_perf(&unwinder->dump, in, unwinder->regs_mask, is_arm64);
		return step_dump(unwinder, end);
	}

	rest = *in;
	perfnet_take(in, in->left);
	if (!perfnet_get(&rest, &stack, sizeof(stack)))
		return unwinder->record->sample.pid ? END_NOT_TAKEN : PERFNET_END_NO_USER;
	end = take_frames(unwinder, &stack, &rest);
	return end ?: step_dump(unwinder, dump_from_module(&unwinder->dump, &rest));
}

/* The frames go after the kernel's, and @rest in the place of the stack. */
static void emit(struct unwinder *unwinder, const struct perfnet_reader *rest)
{
	const struct sample *sample = &unwinder->record->sample;
	const u8 *start = (const u8 *)unwinder->record->header;
	const u8 *chain_end = sample->chain + sample->chain_len * sizeof(u64);
	size_t room = (LONGEST_RECORD - sample->regs_at - rest->left) / sizeof(u64);
	u64 added = MIN(unwinder->nr_frames ? unwinder->nr_frames + 1 : 0, room);
	GByteArray *out = g_byte_array_set_size(unwinder->out, 0);

	append(out, start, sample->chain - sizeof(u64) - start);
	append_u64(out, sample->chain_len + added);
	append(out, sample->chain, chain_end - sample->chain);
	if (added) {
		append_u64(out, PERF_CONTEXT_USER);
		append(out, unwinder->frames, (added - 1) * sizeof(u64));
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
	unwinder->map = NULL;
	unwinder->nr_frames = 0;
	unwinder->depth = record->event->attr.sample_max_stack;
	end = unwind(unwinder, &in);
	if (end == MUST_WAIT)
		return;

	chain_stats_add(&unwinder->live->stats->chains, end,
			unwinder->map ? map_file(unwinder->map)->name : NULL);
	tracker_touch_callers(unwinder->live->tracker, sample, unwinder->frames,
			      unwinder->nr_frames);
	emit(unwinder, &in);
}

static bool unwinder_claim(struct stage *stage, struct event *event)
{
	struct unwinder *unwinder = (struct unwinder *)stage;
	struct perf_event_attr *attr = &event->attr;

	if (!event->unwinds)
		return false;

	unwinder->regs_mask = attr->sample_regs_user;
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

	tables_step(unwinder->tables, stage->consumer->output);
	stage->is_busy = tables_are_busy(unwinder->tables) || uploader_is_busy(unwinder->uploader);
	return ok;
}

static void unwinder_free(struct stage *stage)
{
	struct unwinder *unwinder = (struct unwinder *)stage;

	uploader_free(unwinder->uploader);
	tables_free(unwinder->tables);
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
	unwinder->tables = tables_new(live->files);
	unwinder->uploader = uploader_new(live->files, unwinder->tables);
	unwinder->out = g_byte_array_new();
	return &unwinder->stage;
}
