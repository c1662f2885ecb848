// SPDX-License-Identifier: GPL-2.0
/* The encodings are those of the Arm Architecture Reference Manual for ARMv7-A. */
#include "unwind/arm_decode.h"

#define BITS(word, high, low)	((word) >> (low) & ((1U << ((high) - (low) + 1)) - 1))
#define BIT_OF(word, bit)	BITS(word, bit, bit)
#define ALWAYS			14

static int with_sign(u32 value, int bits)
{
	return (int)(value << (32 - bits)) >> (32 - bits);
}

static u32 rotate_right(u32 value, u32 bits)
{
	return value >> bits | value << (-bits & 31);
}

static void set(struct arm_instruction *insn, u32 rd, u32 rn, u32 offset)
{
	insn->op = ARM_SET;
	insn->rd = rd;
	insn->rn = rn;
	insn->offset = (int)offset;
}

static void aim(struct arm_instruction *insn, enum arm_op op, u32 target, int offset)
{
	insn->op = op;
	insn->target = target;
	insn->offset = offset;
}

struct access {
	bool loads, indexes_first, adds, writes_back;
	u32 rn, offset;
};

/* ARM and Thumb have the same bits for all but the loads and stores of one register. */
static struct access access_of(u32 word, u32 offset)
{
	return (struct access) {
		BIT_OF(word, 20), BIT_OF(word, 24), BIT_OF(word, 23), BIT_OF(word, 21),
		BITS(word, 19, 16), offset,
	};
}

/* @first and @second lie one after the other, and each may be ARM_NO_REG. */
static void transfer(struct arm_instruction *insn, u32 pc, struct access access, u32 size,
		     u32 first, u32 second)
{
	int offset = access.adds ? (int)access.offset : -(int)access.offset;
	const u32 regs[] = { first, second };

	if (access.rn == ARM_SP) {
		insn->op = access.loads ? ARM_LOAD : ARM_STORE;
		insn->offset = access.writes_back ? offset : 0;
		for (int i = 0; i < 2 && regs[i] < ARM_NR_REGS; i++) {
			insn->list |= 1 << regs[i];
			insn->at[regs[i]] = (access.indexes_first ? offset : 0) + 4 * i;
		}
	}
	if (access.loads && (first == ARM_SP || (first == ARM_PC && access.rn != ARM_SP)))
		set(insn, first, ARM_NO_REG, 0);
	else if (access.loads && access.rn == ARM_PC)
		aim(insn, ARM_LITERAL, (pc & ~3U) + offset, (int)size);
}

static void transfer_many(struct arm_instruction *insn, struct access access, u16 list)
{
	int size = 4 * __builtin_popcount(list);
	int at = (access.adds ? 0 : -size) + (access.adds == access.indexes_first ? 4 : 0);

	if (access.loads && (list & 1 << ARM_SP || (access.rn != ARM_SP && list & 1 << ARM_PC))) {
		set(insn, list & 1 << ARM_PC ? ARM_PC : ARM_SP, ARM_NO_REG, 0);
	} else if (access.rn == ARM_SP) {
		insn->op = access.loads ? ARM_LOAD : ARM_STORE;
		insn->offset = !access.writes_back ? 0 : access.adds ? size : -size;
		insn->list = list;
		for (int reg = 0; reg < ARM_NR_REGS; reg++) {
			insn->at[reg] = at;
			at += list & 1 << reg ? 4 : 0;
		}
	}
}

/* With none of three bits, it is a move between registers. */
static void transfer_floats(struct arm_instruction *insn, u32 pc, u32 word)
{
	if (word & 0x01a00000)
		transfer(insn, pc, access_of(word, 4 * BITS(word, 7, 0)), BIT_OF(word, 8) ? 8 : 4,
			 ARM_NO_REG, ARM_NO_REG);
}

static void thumb_high_registers(struct arm_instruction *insn, u32 pc, u32 half)
{
	u32 rd = BIT_OF(half, 7) << 3 | BITS(half, 2, 0), rm = BITS(half, 6, 3);

	if (half >> 8 == 0x44)
		set(insn, rd, ARM_NO_REG, 0);
	else if (half >> 8 == 0x46)
		set(insn, rd, rm, 0);
	else if (half >> 7 == 0x8f)
		aim(insn, ARM_CALL, 0, 0);
	else if (half >> 7 == 0x8e && rm == ARM_PC)
		aim(insn, ARM_BRANCH, pc & ~3U, 0);
	else if (half >> 7 == 0x8e)
		set(insn, ARM_PC, rm, 0);
}

static void thumb_miscellaneous(struct arm_instruction *insn, u32 pc, u32 half)
{
	bool pops = BIT_OF(half, 11);

	if (half >> 8 == 0xb0) {
		set(insn, ARM_SP, ARM_SP, BITS(half, 6, 0) * (BIT_OF(half, 7) ? -4U : 4U));
	} else if ((half & 0xf600) == 0xb400) {
		transfer_many(insn, (struct access){ pops, !pops, pops, true, ARM_SP, 0 },
			      BITS(half, 7, 0) | BIT_OF(half, 8) << (pops ? ARM_PC : ARM_LR));
	} else if ((half & 0xf500) == 0xb100) {
		aim(insn, ARM_BRANCH, (pc + (BIT_OF(half, 9) << 6 | BITS(half, 7, 3) << 1)) | 1, 0);
		insn->is_conditional = true;
	} else if (half >> 8 == 0xbf && BITS(half, 3, 0)) {
		aim(insn, ARM_IF_THEN, 0, 4 - __builtin_ctz(half));
	}
}

static void thumb_short(struct arm_instruction *insn, u32 pc, u32 half)
{
	u32 reg = BITS(half, 10, 8), byte = BITS(half, 7, 0);

	if (half >> 10 == 0x07) {
		set(insn, BITS(half, 2, 0), BITS(half, 5, 3),
		    BITS(half, 8, 6) * (BIT_OF(half, 9) ? -1U : 1U));
	} else if (half >> 11 == 0x05) {
		aim(insn, ARM_COMPARE, 0, (int)byte);
	} else if (half >> 12 == 0x3) {
		set(insn, reg, reg, BIT_OF(half, 11) ? -byte : byte);
	} else if (half >> 10 == 0x11) {
		thumb_high_registers(insn, pc, half);
	} else if (half >> 11 == 0x09 || half >> 12 == 0x9) {
		transfer(insn, pc, (struct access){ BIT_OF(half, 11), true, true, false,
						    half >> 15 ? ARM_SP : ARM_PC, 4 * byte },
			 4, reg, ARM_NO_REG);
	} else if (half >> 11 == 0x15) {
		set(insn, reg, ARM_SP, 4 * byte);
	} else if (half >> 12 == 0xb) {
		thumb_miscellaneous(insn, pc, half);
	} else if (half >> 9 == 0x6f) {
		insn->op = BIT_OF(half, 8) ? ARM_SYSCALL : ARM_TRAP;
	} else if (half >> 12 == 0xd) {
		aim(insn, ARM_BRANCH, (pc + with_sign(byte << 1, 9)) | 1, 0);
		insn->is_conditional = true;
	} else if (half >> 11 == 0x1c) {
		aim(insn, ARM_BRANCH, (pc + with_sign(half << 1, 12)) | 1, 0);
	}
}

static void thumb_branch(struct arm_instruction *insn, u32 pc, u32 word)
{
	u32 sign = BIT_OF(word, 26), j1 = BIT_OF(word, 13), j2 = BIT_OF(word, 11);
	u32 low = BITS(word, 10, 0) << 1;
	int far = with_sign(sign << 24 | (j1 == sign) << 23 | (j2 == sign) << 22 |
			    BITS(word, 25, 16) << 12 | low, 25);
	int near = with_sign(sign << 20 | j2 << 19 | j1 << 18 | BITS(word, 21, 16) << 12 | low, 21);

	if (BIT_OF(word, 12)) {
		aim(insn, BIT_OF(word, 14) ? ARM_CALL : ARM_BRANCH, (pc + far) | 1, 0);
	} else if (BIT_OF(word, 14)) {
		aim(insn, ARM_CALL, (pc + far) & ~3U, 0);
	} else if (BITS(word, 25, 22) < ALWAYS) {
		aim(insn, ARM_BRANCH, (pc + near) | 1, 0);
		insn->is_conditional = true;
	} else if (word >> 20 == 0xf7f) {
		insn->op = ARM_TRAP;
	}
}

/* The pc as a destination makes it a comparison. */
static void thumb_immediate(struct arm_instruction *insn, u32 word)
{
	u32 value = BIT_OF(word, 26) << 11 | BITS(word, 14, 12) << 8 | BITS(word, 7, 0);
	u32 rd = BITS(word, 11, 8), op = BITS(word, 25, 21);
	bool adds = op == 0x08 || op == 0x10, subtracts = op == 0x0d || op == 0x15;
	bool is_known = adds || subtracts;

	if (op < 0x10 && value >> 10)
		value = rotate_right(0x80 | BITS(value, 6, 0), value >> 7);
	else if (op < 0x10 && value >> 8)
		is_known = false;
	if (rd != ARM_PC)
		set(insn, rd, is_known ? BITS(word, 19, 16) : ARM_NO_REG, adds ? value : -value);
	else if (subtracts && is_known)
		aim(insn, ARM_COMPARE, 0, (int)value);
}

static void thumb_transfer_one(struct arm_instruction *insn, u32 pc, u32 word)
{
	struct access access = access_of(word, BITS(word, 11, 0));
	u32 size = 1 << BITS(word, 22, 21), reg = size == 4 ? BITS(word, 15, 12) : ARM_NO_REG;

	access.indexes_first = true;
	access.writes_back = false;
	if (access.rn != ARM_PC && !access.adds) {
		access = (struct access) {
			access.loads, BIT_OF(word, 10), BIT_OF(word, 9), BIT_OF(word, 8),
			BIT_OF(word, 11) ? access.rn : ARM_NO_REG, BITS(word, 7, 0),
		};
	}
	transfer(insn, pc, access, size, reg, ARM_NO_REG);
}

static void thumb_long(struct arm_instruction *insn, u32 pc, u32 word)
{
	u32 rd = BITS(word, 11, 8);

	if ((word & 0xfe400000) == 0xe8000000)
		transfer_many(insn, access_of(word, 0), word);
	else if ((word & 0xffffffe0) == 0xe8dff000)
		aim(insn, ARM_TABLE, pc, 1 + BIT_OF(word, 4));
	else if (word >> 25 == 0x74 && word & 0x01200000)
		transfer(insn, pc, access_of(word, 4 * BITS(word, 7, 0)), 8, BITS(word, 15, 12),
			 rd);
	else if (word >> 25 == 0x75 && rd != ARM_PC)
		set(insn, rd, (word & 0xffef70f0) == 0xea4f0000 ? BITS(word, 3, 0) : ARM_NO_REG, 0);
	else if ((word & 0xee000000) == 0xec000000)
		transfer_floats(insn, pc, word);
	else if (word >> 27 == 0x1e && BIT_OF(word, 15))
		thumb_branch(insn, pc, word);
	else if (word >> 27 == 0x1e)
		thumb_immediate(insn, word);
	else if (word >> 25 == 0x7c && (word & 0x01100000) != 0x01000000)
		thumb_transfer_one(insn, pc, word);
}

static void arm_data(struct arm_instruction *insn, u32 word)
{
	u32 value = rotate_right(BITS(word, 7, 0), 2 * BITS(word, 11, 8));
	u32 op = BITS(word, 25, 21), rd = BITS(word, 15, 12);

	if (op == 0x14 || op == 0x12)
		set(insn, rd, BITS(word, 19, 16), op == 0x14 ? value : -value);
	else if ((word & 0x0fef0ff0) == 0x01a00000)
		set(insn, rd, BITS(word, 3, 0), 0);
	else if (BITS(word, 24, 23) != 2)
		set(insn, rd, ARM_NO_REG, 0);
}

/* @access is that of one register or two. With a register for an offset, nothing is known. */
static struct access arm_access(u32 word, bool has_offset, u32 offset)
{
	struct access access = access_of(word, offset);

	access.writes_back |= !access.indexes_first;
	if (!has_offset)
		access.rn = ARM_NO_REG;
	return access;
}

static void arm_long(struct arm_instruction *insn, u32 pc, u32 word)
{
	u32 group = BITS(word, 27, 25), reg = BITS(word, 15, 12);
	u32 target = pc + with_sign(word << 2, 26);
	struct access pair = arm_access(word, BIT_OF(word, 22),
					BITS(word, 11, 8) << 4 | BITS(word, 3, 0));

	pair.loads = !BIT_OF(word, 5);
	insn->is_conditional = word >> 28 < ALWAYS;
	if (word >> 28 > ALWAYS) {
		if (group == 5)
			aim(insn, ARM_CALL, target | BIT_OF(word, 24) << 1 | 1, 0);
	} else if (group == 5) {
		aim(insn, BIT_OF(word, 24) ? ARM_CALL : ARM_BRANCH, target, 0);
	} else if ((word & 0x0ffffff0) == 0x012fff30) {
		aim(insn, ARM_CALL, 0, 0);
	} else if ((word & 0x0ffffff0) == 0x012fff10) {
		set(insn, ARM_PC, BITS(word, 3, 0), 0);
	} else if (BITS(word, 27, 24) == 0xf || (word & 0x0ff000f0) == 0x07f000f0) {
		insn->op = group == 7 ? ARM_SYSCALL : ARM_TRAP;
	} else if (group == 4) {
		transfer_many(insn, access_of(word, 0), word);
	} else if (group == 2 || (group == 3 && !BIT_OF(word, 4))) {
		transfer(insn, pc, arm_access(word, group == 2, BITS(word, 11, 0)), 4,
			 BIT_OF(word, 22) ? ARM_NO_REG : reg, ARM_NO_REG);
	} else if (group == 6) {
		transfer_floats(insn, pc, word);
	} else if ((word & 0x0e1000d0) == 0xd0) {
		transfer(insn, pc, pair, 8, reg, reg + 1);
	} else if (group == 1 || (!group && (word & 0x90) != 0x90)) {
		arm_data(insn, word);
	}
}

struct arm_instruction arm_decode(u32 address, u32 word)
{
	struct arm_instruction insn = { .size = 4 };
	u32 half = word & 0xffff;

	if (!(address & 1)) {
		arm_long(&insn, address + 8, word);
	} else if (half >> 11 > 0x1c) {
		thumb_long(&insn, address + 3, half << 16 | word >> 16);
	} else {
		insn.size = 2;
		thumb_short(&insn, address + 3, half);
	}
	return insn;
}
