// SPDX-License-Identifier: GPL-2.0
/* Only the forms that compilers and common assembly code use get a rule. The rest is UNKNOWN. */
#include <dwarf.h>

#include "unwind/cfi.h"

#define NO_REG		0xff
#define FARTHEST	(1 << 30)
#define PLT_ENTRY	16

/* DWARF's numbers of perf's registers, up to the last that a rule may name. */
static const struct numbering {
	u8 count;
	u8 dwarf[PERFNET_NR_REGS];
} numberings[PERFNET_NR_ABIS] = {
	[PERFNET_ABI_X86_64] = { 24, { 0, 3, 2, 1, 4, 5, 6, 7, NO_REG, NO_REG, NO_REG, NO_REG,
				       NO_REG, NO_REG, NO_REG, NO_REG,
				       8, 9, 10, 11, 12, 13, 14, 15 } },
	[PERFNET_ABI_I386] = { 8, { 0, 3, 1, 2, 6, 7, 5, 4 } },
	[PERFNET_ABI_ARM64] = { 32, { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17,
				      18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 } },
	[PERFNET_ABI_ARM] = { 15, { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14 } },
	[PERFNET_ABI_RISCV64] = { 32, { NO_REG, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
					16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30,
					31 } },
};

struct frame {
	Dwarf_Frame *dwarf;
	const struct perfnet_abi *abi;
	const struct numbering *numbering;
};

/* What is left of an expression. Each take_*() consumes operations only if they match. */
struct ops {
	Dwarf_Op *next;
	size_t left;
	Dwarf_Op room[3];
};

static const Dwarf_Op *take_op(struct ops *ops, u8 lowest, u8 highest)
{
	if (!ops->left || ops->next->atom < lowest || ops->next->atom > highest)
		return NULL;
	ops->left--;
	return ops->next++;
}

static const Dwarf_Op *take(struct ops *ops, u8 atom)
{
	return take_op(ops, atom, atom);
}

static u8 perfs_number(const struct frame *frame, u64 dwarf)
{
	for (u8 reg = 0; reg < frame->numbering->count; reg++) {
		if (frame->numbering->dwarf[reg] == dwarf && dwarf != NO_REG)
			return reg;
	}
	return NO_REG;
}

static bool set_offset(int *offset, u64 number)
{
	*offset = (int)number;
	return number + FARTHEST < 2ULL * FARTHEST;
}

/* A register plus an offset. Returns the register, or NO_REG. */
static u8 take_register(const struct frame *frame, struct ops *ops, int *offset)
{
	const Dwarf_Op *op = take_op(ops, DW_OP_breg0, DW_OP_breg31);

	if (op)
		return set_offset(offset, op->number) ?
		       perfs_number(frame, op->atom - DW_OP_breg0) : NO_REG;
	op = take(ops, DW_OP_bregx);
	return op && set_offset(offset, op->number2) ? perfs_number(frame, op->number) : NO_REG;
}

/* The rest must be nothing, or the addition of a constant. */
static bool take_addend(struct ops *ops, int *offset)
{
	const Dwarf_Op *op = take(ops, DW_OP_plus_uconst);

	return set_offset(offset, op ? op->number : 0) && !ops->left;
}

/* An entry of x86's PLT pushes a word. Returns at which byte of it that has happened, or 0. */
static u64 take_plt(struct ops *ops)
{
	const Dwarf_Op *pushed;

	if (!take_op(ops, DW_OP_breg0, DW_OP_breg31) || !take(ops, DW_OP_lit15) ||
	    !take(ops, DW_OP_and))
		return 0;
	pushed = take_op(ops, DW_OP_lit1, DW_OP_lit15);
	if (!pushed || !take(ops, DW_OP_ge) || !take_op(ops, DW_OP_lit2, DW_OP_lit3) ||
	    !take(ops, DW_OP_shl) || !take(ops, DW_OP_plus) || ops->left)
		return 0;
	return pushed->atom - DW_OP_lit0;
}

/* OpenSSL's big numbers have frames whose size is in a register. */
static bool take_index(const struct frame *frame, struct ops *ops, struct perfnet_unwind_rule *rule)
{
	struct ops ahead = { .next = ops->next, .left = ops->left };
	int offset;
	u8 reg = take_register(frame, &ahead, &offset);

	if (reg == NO_REG || offset || !take(&ahead, DW_OP_lit8) || !take(&ahead, DW_OP_mul) ||
	    !take(&ahead, DW_OP_plus) || !take(&ahead, DW_OP_deref))
		return false;

	rule->flags |= PERFNET_RULE_INDEXED;
	rule->index = reg;
	ops->next = ahead.next;
	ops->left = ahead.left;
	return true;
}

/* It may lower *@end. */
static bool read_cfa(const struct frame *frame, u64 address, u64 *end,
		     struct perfnet_unwind_rule *rule)
{
	u64 pushed, entry = address - address % PLT_ENTRY;
	struct ops ops;

	if (dwarf_frame_cfa(frame->dwarf, &ops.next, &ops.left))
		return false;
	rule->reg = take_register(frame, &ops, &rule->cfa);
	if (rule->reg == NO_REG || !ops.left)
		return rule->reg != NO_REG;

	if (take(&ops, DW_OP_deref) || take_index(frame, &ops, rule)) {
		rule->flags |= PERFNET_RULE_LOAD;
		rule->load = rule->cfa;
		return take_addend(&ops, &rule->cfa);
	}

	pushed = take_plt(&ops);
	if (!pushed)
		return false;
	if (address >= entry + pushed)
		rule->cfa += frame->abi->word;
	*end = MIN(*end, entry + (address >= entry + pushed ? PLT_ENTRY : pushed));
	return true;
}

enum place { UNDEFINED, SAME, FROM_CFA, FROM_REG, IN_REG, OTHER_PLACE };

/* Where the caller's value of a register is. */
static enum place read_place(const struct frame *frame, int dwarf, u8 *reg, int *offset)
{
	const Dwarf_Op *op;
	struct ops ops;

	if (dwarf_frame_register(frame->dwarf, dwarf, ops.room, &ops.next, &ops.left))
		return OTHER_PLACE;
	if (!ops.left)
		return ops.next ? UNDEFINED : SAME;

	op = take(&ops, DW_OP_regx);
	if (op) {
		*reg = perfs_number(frame, op->number);
		return *reg == NO_REG ? OTHER_PLACE : IN_REG;
	}

	/* libdw puts the CFA before every other expression, whether that uses it or not. */
	if (!take(&ops, DW_OP_call_frame_cfa))
		return OTHER_PLACE;
	*reg = take_register(frame, &ops, offset);
	if (*reg != NO_REG)
		return ops.left ? OTHER_PLACE : FROM_REG;
	if (ops.next[-1].atom == DW_OP_call_frame_cfa && take_addend(&ops, offset))
		return FROM_CFA;
	return OTHER_PLACE;
}

static void read_kept(const struct frame *frame, struct perfnet_unwind_rule *rule)
{
	bool by_sp = rule->reg == frame->abi->sp && !(rule->flags & PERFNET_RULE_LOAD);

	for (int i = 0; i < PERFNET_NR_KEPT; i++) {
		int *offset = &rule->kept[i];
		u8 reg = NO_REG;
		enum place place = read_place(frame, frame->numbering->dwarf[frame->abi->kept[i]],
					      &reg, offset);

		/* A function that aligns its stack saves registers from fp, and fp first. */
		if (place == FROM_REG && reg == frame->abi->kept[0] && !i && !*offset)
			rule->flags |= PERFNET_RULE_FROM_FP;

		/*
		 * libdw calls a register undefined that the CFI does not mention. And gcc does not
		 * say that it has popped one, which shows only in a place below sp.
		 */
		if (place == UNDEFINED || place == SAME ||
		    (place == FROM_CFA && by_sp && rule->cfa + *offset < 0))
			*offset = PERFNET_KEPT_SAME;
		else if (rule->flags & PERFNET_RULE_FROM_FP ?
			 place != FROM_REG || reg != frame->abi->kept[0] :
			 place != FROM_CFA || *offset == PERFNET_KEPT_SAME)
			*offset = PERFNET_KEPT_LOST;
	}
}

static struct perfnet_unwind_rule read_rule(const struct frame *frame, int ra_column,
					    bool is_signal, u64 address, u64 *end)
{
	struct perfnet_unwind_rule rule = { .kind = PERFNET_RULE_BY_REG };
	u8 reg = perfs_number(frame, ra_column);
	enum place place = read_place(frame, ra_column, &reg, &rule.ra);

	if (place == UNDEFINED)
		return rule_of_kind(PERFNET_RULE_OUTERMOST);
	if (is_signal && place == FROM_REG && reg == frame->abi->sp)
		return (struct perfnet_unwind_rule) { .kind = PERFNET_RULE_SIGNAL, .cfa = rule.ra };

	if ((place == SAME || place == IN_REG) && reg != NO_REG) {
		rule.flags = PERFNET_RULE_RA_IN_REG;
		rule.ra = reg;
	} else if (place != FROM_CFA) {
		return rule_of_kind(PERFNET_RULE_UNKNOWN);
	}
	if (is_signal || !read_cfa(frame, address, end, &rule))
		return rule_of_kind(PERFNET_RULE_UNKNOWN);

	read_kept(frame, &rule);
	if (rule.reg == frame->abi->sp && !rule.flags && rule.kept[0] != PERFNET_KEPT_LOST &&
	    rule.kept[1] != PERFNET_KEPT_LOST)
		rule.kind = PERFNET_RULE_BY_SP;
	return rule;
}

/* Only a row's end is used, since the start that libdw reports is often wrong. */
u64 cfi_rule_at(const struct rows *rows, Dwarf_CFI *cfi, u64 address,
		struct perfnet_unwind_rule *rule)
{
	struct frame frame = { NULL, &perfnet_abis[rows->abi], &numberings[rows->abi] };
	u64 end = address;
	bool is_signal;
	int ra_column;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame.dwarf))
		return address;

	ra_column = dwarf_frame_info(frame.dwarf, NULL, &end, &is_signal);
	*rule = read_rule(&frame, ra_column, is_signal, address, &end);
	free(frame.dwarf);
	return MAX(end, address);
}
