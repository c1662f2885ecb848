// SPDX-License-Identifier: GPL-2.0
#include "names/namer.h"

/* One sample's. */
struct placing {
	struct namer *namer;
	const struct tasks *tasks;
	const struct sample *sample;
	GArray *frames;
	const struct map *map;	/* of the last user frame that had one */
	struct code *code;
};

void namer_init(struct namer *namer, struct files *files)
{
	codes_init(&namer->codes, files);
	kernel_maps_init(&namer->kernel);
}

void namer_clear(struct namer *namer)
{
	kernel_maps_clear(&namer->kernel);
	codes_clear(&namer->codes);
}

static void place_in_process(struct placing *placing, struct stack_frame *frame)
{
	const struct map *map = placing->map;

	if (!map || frame->address < map->start || frame->address >= map->end) {
		map = tasks_map_with(placing->tasks, placing->sample->pid, frame->address);
		if (!map || map->is_data || map_file(map)->kind == FILE_PENDING)
			return;
		placing->map = map;
		placing->code = codes_of_file(&placing->namer->codes, map_file(map));
	}
	frame->code = placing->code;
	if (!frame->code->runtime)
		frame->offset -= map->bias;
}

static void place(struct placing *placing, u64 context, u64 address)
{
	struct stack_frame frame = { address, address, NULL, context != PERF_CONTEXT_USER };
	const struct kernel_map *map = context != PERF_CONTEXT_KERNEL ? NULL :
		kernel_maps_find(&placing->namer->kernel, address, placing->sample->time);

	if (map) {
		frame.code = map->code;
		frame.offset -= map->bias;
	} else if (context == PERF_CONTEXT_USER) {
		place_in_process(placing, &frame);
	}
	g_array_append_val(placing->frames, frame);
}

static u64 context_of(u16 misc)
{
	switch (misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_KERNEL:
		return PERF_CONTEXT_KERNEL;
	case PERF_RECORD_MISC_USER:
		return PERF_CONTEXT_USER;
	default:
		return PERF_CONTEXT_GUEST;
	}
}

void namer_place(struct namer *namer, const struct tasks *tasks, const struct perf_event_attr *attr,
		 u16 misc, const struct sample *sample, GArray *frames)
{
	bool has_lbr = attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK &&
		       sample->nr_branches;
	struct placing placing = { namer, tasks, sample, frames, NULL, NULL };
	u64 own = context_of(misc), context = own;
	bool is_first = true;

	place(&placing, own, sample->ip);
	for (u64 i = 0; i < sample->chain_len; i++) {
		u64 address = load_u64(sample->chain + i * sizeof(u64));

		if (address >= PERF_CONTEXT_MAX) {
			context = address;
			continue;
		}

		/* A chain starts at the sampled address, which a precise sample knows better. */
		if (!is_first || context != own)
			place(&placing, context, address);
		is_first = false;
		if (has_lbr && context == PERF_CONTEXT_USER)
			break;
	}
	for (u64 i = 0; has_lbr && i < sample->nr_branches; i++)
		place(&placing, PERF_CONTEXT_USER, sample_branch_end(sample, 2 * i));
}
