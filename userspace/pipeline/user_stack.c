// SPDX-License-Identifier: GPL-2.0
#include "lib/unwind_table.h"
#include "pipeline/user_stack.h"

void user_stack_begin(struct user_stack *stack, const struct tasks *tasks,
		      const struct sample *sample, u32 depth)
{
	stack->tasks = tasks;
	stack->sample = sample;
	stack->map = NULL;
	stack->nr_frames = 0;
	stack->depth = depth;
}

const struct map *user_stack_map(struct user_stack *stack, u64 address)
{
	const struct map *map = stack->map;

	if (!map || address < map->start || address >= map->end)
		map = tasks_map_at(stack->tasks, stack->sample->pid, address);
	if (!map || map->is_data)
		return NULL;
	stack->map = map;
	return map;
}

/* Returns 0 and sets *@rule, or else an end. */
static int find_rule(struct user_stack *stack, const struct map *map, u64 address, bool may_wait,
		     const struct perfnet_unwind_rule **rule)
{
	static const struct perfnet_unwind_rule by_frame = { .kind = PERFNET_RULE_FRAME };
	const struct table *table;

	/* Only a sample that has come very late meets a map that is younger than itself. */
	if (map->since > stack->sample->time)
		return END_REMAPPED;

	*rule = &by_frame;
	if (file_is_generated(map_file(map)))
		return 0;

	table = tables_get(stack->tables, map_file(map));
	if (table->is_pending && may_wait)
		return MUST_WAIT;
	if (!table->bytes)
		return END_NO_FILE;
	*rule = perfnet_table_rule(g_bytes_get_data(table->bytes, NULL), address - map->bias);
	return 0;
}

/* A signature takes the bits above the address space, at whose top the kernel maps the vDSO. */
static u64 code_mask_of(const struct user_stack *stack, u64 sp)
{
	return UINT64_MAX >> __builtin_clzll(tasks_top(stack->tasks, stack->sample->pid) | sp | 1);
}

int user_stack_step(struct user_stack *stack, int end, bool may_wait)
{
	struct perfnet_stepper *stepper = &stack->dump.stepper;

	if (!end && stepper->abi == &perfnet_abis[PERFNET_ABI_ARM64])
		stepper->code_mask = code_mask_of(stack, stepper->at.sp);
	if (!end && stepper->abi == &perfnet_abis[PERFNET_ABI_ARM])
		stepper->code_mask = PERFNET_ARM_CODE_MASK;

	while (!end && stack->nr_frames < stack->depth) {
		const struct map *map = user_stack_map(stack, stepper->at.ip);
		const struct perfnet_unwind_rule *rule = NULL;

		if (!map) {
			end = PERFNET_END_BROKEN;
			break;
		}
		end = find_rule(stack, map, stepper->at.ip, may_wait, &rule);
		stack->frames[stack->nr_frames++] = end ? stepper->at.ip :
							  perfnet_stepper_frame(stepper, rule);
		end = end ?: perfnet_stepper_step(stepper, rule, dump_peek);
	}

	/* The first frame is true even where no code is known. */
	if (!stack->nr_frames && end != PERFNET_END_NO_USER && stepper->at.ip)
		stack->frames[stack->nr_frames++] = stepper->at.ip;
	return end ?: PERFNET_END_DEPTH;
}
