// SPDX-License-Identifier: GPL-2.0
#include "lib/stepper.h"

/* No frame is this large, so a frame pointer that is further away is some other value. */
#define LARGEST_FRAME	(8 << 20)

const struct perfnet_abi perfnet_abis[PERFNET_NR_ABIS] = {
	/* ax, bx, cx, dx, si, di, bp and sp; r8 to r15 are numbered from 16. */
	[PERFNET_ABI_X86_64] = {
		.word = 8, .sp = 7, .kept = { 6, 1 },
		.below_ip = { 3, 5, 2, 4, 7, 8, 6, 1, [16] = 16, 15, 14, 13, 12, 11, 10, 9 },
	},
	[PERFNET_ABI_I386] = {
		.word = 4, .sp = 7, .kept = { 6, 1 },
		.below_ip = { 3, 6, 4, 5, 9, 10, 8, 7 },
	},
	[PERFNET_ABI_ARM64] = {
		.word = 8, .sp = 31, .kept = { 29, 19 }, .link = 30,
		.below_ip = { 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17,
			      16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1 },
	},
	/* Thumb code has its frame pointer in r7. */
	[PERFNET_ABI_ARM] = {
		.word = 4, .sp = 13, .kept = { 11, 7 }, .link = 14,
		.below_ip = { 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1 },
	},
	[PERFNET_ABI_RISCV64] = {
		.word = 8, .sp = 2, .kept = { 8, 9 }, .link = 1, .fp_is_cfa = true,
		.below_ip = { 0, -1, -2, -3, -4, -5, -6, -7, -8, -9, -10, -11, -12, -13, -14, -15,
			      -16, -17, -18, -19, -20, -21, -22, -23, -24, -25, -26, -27, -28, -29,
			      -30, -31 },
	},
};

static int perfnet_stepper_get(const struct perfnet_stepper *stepper, u32 reg, u64 *value,
			       perfnet_peek_fn *peek)
{
	int i;

	if (reg == stepper->abi->sp) {
		*value = stepper->at.sp;
		return 0;
	}
	for (i = 0; i < PERFNET_NR_KEPT; i++) {
		if (reg == stepper->abi->kept[i] && stepper->at.kept[i])
			return peek(stepper, stepper->at.kept[i], value);
	}
	if (reg >= PERFNET_NR_REGS || !(stepper->known & 1U << reg))
		return PERFNET_END_NO_RULE;
	*value = stepper->regs[reg];
	return 0;
}

void perfnet_stepper_settle(struct perfnet_stepper *stepper, perfnet_peek_fn *peek)
{
	int i;

	for (i = 0; i < PERFNET_NR_KEPT; i++) {
		u8 reg = stepper->abi->kept[i];

		if (perfnet_stepper_get(stepper, reg, &stepper->regs[reg], peek))
			stepper->known &= ~(1U << reg);
		else
			stepper->known |= 1U << reg;
		stepper->at.kept[i] = 0;
	}
}

/* After a frame record, sp is only a lower bound. Then the next record shows the CFA. */
static int perfnet_stepper_cfa_by_record(const struct perfnet_stepper *stepper,
					 const struct perfnet_unwind_rule *rule, u64 *cfa,
					 perfnet_peek_fn *peek)
{
	int end = perfnet_stepper_get(stepper, stepper->abi->kept[0], cfa, peek);

	if (rule->flags || rule->kept[0] == PERFNET_KEPT_SAME ||
	    rule->ra - (long long)rule->kept[0] != stepper->word)
		return PERFNET_END_NO_RULE;
	*cfa -= rule->kept[0];
	return end;
}

static int perfnet_stepper_cfa(const struct perfnet_stepper *stepper,
			       const struct perfnet_unwind_rule *rule, u64 *cfa,
			       perfnet_peek_fn *peek)
{
	u8 reg = rule->kind == PERFNET_RULE_BY_SP ? stepper->abi->sp : rule->reg;
	u64 index = 0;
	int end;

	if (reg == stepper->abi->sp && stepper->flags & PERFNET_DUMP_VAGUE_SP)
		return perfnet_stepper_cfa_by_record(stepper, rule, cfa, peek);

	end = perfnet_stepper_get(stepper, reg, cfa, peek);
	if (!end && rule->flags & PERFNET_RULE_INDEXED)
		end = perfnet_stepper_get(stepper, rule->index, &index, peek);
	if (!end && rule->flags & PERFNET_RULE_LOAD)
		end = peek(stepper, *cfa + rule->load + 8 * index, cfa);
	*cfa += rule->cfa;
	return end;
}

static void perfnet_stepper_keep(struct perfnet_stepper *stepper, int i, int where, u64 base)
{
	if (where == PERFNET_KEPT_LOST) {
		stepper->at.kept[i] = 0;
		stepper->known &= ~(1U << stepper->abi->kept[i]);
	} else if (where != PERFNET_KEPT_SAME) {
		stepper->at.kept[i] = base + where;
	}
}

static void perfnet_stepper_return(struct perfnet_stepper *stepper, u64 cfa, u64 ra)
{
	struct perfnet_place caller = stepper->at;

	caller.ip = (ra & stepper->code_mask) - 1;
	caller.sp = cfa;
	perfnet_stepper_go_to(stepper, &caller);
}

static int perfnet_stepper_by_sp(struct perfnet_stepper *stepper,
				 const struct perfnet_unwind_rule *rule, perfnet_peek_fn *peek)
{
	u64 cfa = stepper->at.sp + rule->cfa, ra = 0;
	int end = peek(stepper, cfa + rule->ra, &ra);

	if (end)
		return end;
	perfnet_place_keep(&stepper->at, 0, rule, cfa);
	perfnet_place_keep(&stepper->at, 1, rule, cfa);
	perfnet_stepper_return(stepper, cfa, ra);
	return 0;
}

static int perfnet_stepper_by_cfa(struct perfnet_stepper *stepper,
				  const struct perfnet_unwind_rule *rule, perfnet_peek_fn *peek)
{
	u64 cfa = 0, ra = 0, base;
	int i, end;

	if (rule->flags & PERFNET_RULE_CLONE && stepper->known & 1 && !stepper->regs[0])
		return PERFNET_END_WHOLE;
	if (rule->flags & PERFNET_RULE_AT_CALLS && !(stepper->flags & PERFNET_DUMP_IN_CALL))
		return PERFNET_END_NO_RULE;

	end = perfnet_stepper_cfa(stepper, rule, &cfa, peek);
	if (end)
		return end;
	if (cfa < stepper->at.sp)
		return PERFNET_END_BROKEN;

	base = cfa;
	if (rule->flags & PERFNET_RULE_RA_IN_REG)
		end = perfnet_stepper_get(stepper, rule->ra, &ra, peek);
	else
		end = peek(stepper, cfa + rule->ra, &ra);
	if (!end && rule->flags & PERFNET_RULE_FROM_FP)
		end = perfnet_stepper_get(stepper, stepper->abi->kept[0], &base, peek);
	if (end)
		return end;

	for (i = 0; i < PERFNET_NR_KEPT; i++)
		perfnet_stepper_keep(stepper, i, rule->kept[i], base);
	if (rule->flags & PERFNET_RULE_FROM_FP)
		stepper->at.kept[0] = base;
	perfnet_stepper_return(stepper, cfa, ra);
	return 0;
}

static int perfnet_stepper_by_frame(struct perfnet_stepper *stepper,
				    const struct perfnet_unwind_rule *rule, perfnet_peek_fn *peek)
{
	bool switches = rule->flags & PERFNET_RULE_NEW_STACK;
	u64 fp = 0, ra = 0;
	int end;

	if (perfnet_stepper_get(stepper, stepper->abi->kept[0], &fp, peek))
		return PERFNET_END_NO_RULE;
	if (switches && !fp)
		return PERFNET_END_WHOLE;
	if (fp & (stepper->word - 1) || (!switches && fp - stepper->at.sp > LARGEST_FRAME))
		return PERFNET_END_NO_RULE;

	if (stepper->abi->fp_is_cfa)
		fp -= 2ULL * stepper->word;
	end = peek(stepper, fp + stepper->word, &ra);
	if (end)
		return end;

	stepper->at.kept[0] = fp;
	perfnet_stepper_keep(stepper, 1, PERFNET_KEPT_LOST, 0);
	perfnet_stepper_return(stepper, fp + 2ULL * stepper->word, ra);
	/* With a link register, a frame record need not lie at its frame's top. */
	if (stepper->abi->link && !stepper->abi->fp_is_cfa)
		stepper->flags |= PERFNET_DUMP_VAGUE_SP;
	return 0;
}

/* The frame that a signal has interrupted is like a sample's first: it has all its registers. */
static int perfnet_stepper_by_signal(struct perfnet_stepper *stepper,
				     const struct perfnet_unwind_rule *rule, perfnet_peek_fn *peek)
{
	const struct perfnet_abi *abi = stepper->abi;
	u64 at = stepper->at.sp + rule->cfa, ip = 0, sp = 0;
	u32 reg, known = 0;
	int end;

	if (stepper->flags & PERFNET_DUMP_VAGUE_SP)
		return PERFNET_END_NO_RULE;
	end = peek(stepper, at, &ip) ?:
	      peek(stepper, at - (u64)abi->below_ip[abi->sp] * abi->word, &sp);
	if (end)
		return end;

	/* A dump leaves some of them out. A page fault is costly, so the first ends the stack. */
	for (reg = 0; reg < PERFNET_NR_REGS; reg++) {
		if (!abi->below_ip[reg])
			continue;
		end = peek(stepper, at - (u64)abi->below_ip[reg] * abi->word, &stepper->regs[reg]);
		if (end == PERFNET_END_UNREADABLE)
			return end;
		known |= (u32)!end << reg;
	}
	perfnet_stepper_init(stepper, abi - perfnet_abis, ip, sp, known, stepper->code_mask);
	return 0;
}

int perfnet_stepper_step(struct perfnet_stepper *stepper, const struct perfnet_unwind_rule *rule,
			 perfnet_peek_fn *peek)
{
	if (rule->kind == PERFNET_RULE_BY_SP && !(stepper->flags & PERFNET_DUMP_VAGUE_SP))
		return perfnet_stepper_by_sp(stepper, rule, peek);
	if (rule->kind == PERFNET_RULE_BY_SP || rule->kind == PERFNET_RULE_BY_REG)
		return perfnet_stepper_by_cfa(stepper, rule, peek);
	if (rule->kind == PERFNET_RULE_FRAME)
		return perfnet_stepper_by_frame(stepper, rule, peek);
	if (rule->kind == PERFNET_RULE_SIGNAL)
		return perfnet_stepper_by_signal(stepper, rule, peek);
	return rule->kind == PERFNET_RULE_OUTERMOST ? PERFNET_END_WHOLE : PERFNET_END_NO_RULE;
}
