/* SPDX-License-Identifier: GPL-2.0 */
/* What an ARM or Thumb instruction does to the stack and to the flow of control, and no more. */
#ifndef PERFNET_UNWIND_ARM_DECODE_H
#define PERFNET_UNWIND_ARM_DECODE_H

#include "util/io.h"

enum { ARM_SP = 13, ARM_LR, ARM_PC, ARM_NR_REGS, ARM_NO_REG = ARM_NR_REGS };

enum arm_op {
	ARM_PLAIN,
	ARM_SET,	/* ->rd = ->rn + ->offset; with ARM_NO_REG, to something unknown */
	ARM_STORE,	/* these two: the registers in ->list at sp + ->at[], then sp += ->offset */
	ARM_LOAD,
	ARM_LITERAL,	/* it reads ->offset bytes at ->target */
	ARM_BRANCH,	/* to ->target */
	ARM_CALL,	/* the same; 0 if that is not known */
	ARM_TABLE,	/* a branch by the table after it, whose entries have ->offset bytes */
	ARM_COMPARE,	/* a register with ->offset, in Thumb code */
	ARM_IF_THEN,	/* the next ->offset instructions are conditional */
	ARM_SYSCALL,
	ARM_TRAP,
};

struct arm_instruction {
	enum arm_op op;
	u8 size;
	bool is_conditional;
	u8 rd, rn;
	int offset;
	u32 target;		/* odd for Thumb code */
	u16 list;
	int at[ARM_NR_REGS];
};

/* @address is odd for Thumb code. @word has the four bytes there. */
struct arm_instruction arm_decode(u32 address, u32 word);

#endif
