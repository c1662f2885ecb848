// SPDX-License-Identifier: GPL-2.0
#include "data/layout.h"
#include "unwind/dump.h"

static void get_regs(struct perfnet_reader *in, u64 mask, u64 *regs, u32 count)
{
	for (; mask; mask &= mask - 1) {
		u32 reg = __builtin_ctzll(mask);
		u64 value = perfnet_get_le64(in);

		if (reg < count)
			regs[reg] = value;
	}
}

int dump_from_module(struct dump *dump, struct perfnet_reader *in)
{
	struct perfnet_stepper *stepper = &dump->stepper;
	struct perfnet_dump header;
	u64 group_size;

	stepper->at.ip = 0;
	if (!perfnet_get(in, &header, sizeof(header)) || header.abi >= PERFNET_NR_ABIS ||
	    header.end <= PERFNET_END_NO_USER || header.end >= PERFNET_NR_ENDS)
		return PERFNET_END_BROKEN;

	perfnet_stepper_init(stepper, header.abi, header.ip, header.sp, header.regs, UINT64_MAX);
	stepper->flags = header.flags;
	get_regs(in, header.regs, stepper->regs, PERFNET_NR_REGS);

	group_size = (u64)PERFNET_DUMP_GROUP * stepper->word;
	dump->start = header.sp - header.sp % group_size;
	dump->end = header.end;
	dump->bytes = NULL;
	for (dump->size = 0; in->left && dump->size < PERFNET_DUMP_SPAN; dump->size += group_size) {
		dump->groups[dump->size / group_size] = in->next;
		perfnet_take(in, __builtin_popcountll(perfnet_get_le64(in)) * sizeof(u64));
		if (in->failed)
			break;
	}
	return in->failed ? PERFNET_END_BROKEN : 0;
}

int dump_from_perf(struct dump *dump, struct perfnet_reader *in, u64 regs_mask,
		   const struct machine *machine)
{
	u64 regs[PERFNET_NR_REGS + 1] = {}, kind = perfnet_get_le64(in), room;
	int abi = kind == PERF_SAMPLE_REGS_ABI_32 ? machine->abi_32 : machine->abi;

	get_regs(in, kind ? regs_mask : 0, regs, G_N_ELEMENTS(regs));
	perfnet_stepper_init(&dump->stepper, MAX(abi, 0), regs[machine->ip],
			     regs[perfnet_abis[MAX(abi, 0)].sp], regs_mask, UINT64_MAX);
	memcpy(dump->stepper.regs, regs, sizeof(dump->stepper.regs));

	room = perfnet_get_le64(in);
	dump->bytes = perfnet_take(in, room);
	dump->start = dump->stepper.at.sp;
	dump->size = room ? perfnet_get_le64(in) : 0;
	dump->end = dump->size < room ? PERFNET_END_UNREADABLE : PERFNET_END_NO_ROOM;
	if (!kind)
		return PERFNET_END_NO_USER;
	return abi < 0 ? PERFNET_END_NO_RULE : 0;
}

int dump_peek(const struct perfnet_stepper *stepper, u64 address, u64 *value)
{
	const struct dump *dump = (const struct dump *)stepper;
	u64 offset = address - dump->start, index = offset / stepper->word, present, bit;
	const u8 *group;

	if (address < dump->start || offset % stepper->word)
		return PERFNET_END_BROKEN;
	if (offset >= dump->size || dump->size - offset < stepper->word)
		return dump->end;

	if (dump->bytes) {
		*value = stepper->word == sizeof(u64) ? load_u64(dump->bytes + offset) :
							load_u32(dump->bytes + offset);
		return 0;
	}

	group = dump->groups[index / PERFNET_DUMP_GROUP];
	present = load_u64(group);
	bit = 1ULL << index % PERFNET_DUMP_GROUP;
	if (!(present & bit))
		return PERFNET_END_BROKEN;
	*value = load_u64(group + (1 + __builtin_popcountll(present & (bit - 1))) * sizeof(u64));
	return 0;
}
