/* SPDX-License-Identifier: GPL-2.0 */
/* How far an ARM function has built its frame, as each of its instructions changes that. */
#ifndef PERFNET_UNWIND_ARM_FRAME_H
#define PERFNET_UNWIND_ARM_FRAME_H

#include "unwind/arm_decode.h"
#include "unwind/rows.h"

/* A height counts down from the CFA. At a function's entry, all is zero but ->fp. */
struct arm_frame {
	int sp;				/* its height */
	int saved[1 + PERFNET_NR_KEPT];	/* the heights of lr and the kept registers, or 0 */
	u8 fp;				/* the register that would be the frame pointer */
	int fp_height;			/* 0 unless that has been set from sp */
	bool by_fp;			/* the function moves sp in ways that are not known */
	bool sp_is_lost;
	bool made_syscall;
	bool is_outermost;
};

enum arm_step {
	ARM_STEP_ON,
	ARM_STEP_RETURN,
	ARM_STEP_JUMP,		/* to an address in a register */
	ARM_STEP_NEEDS_FP,	/* start again with ->by_fp */
	ARM_STEP_UNKNOWN,
	ARM_STEP_ABSURD,	/* no function would do that with such a frame */
};

enum arm_step arm_frame_step(struct arm_frame *frame, const struct arm_instruction *insn);
struct perfnet_unwind_rule arm_frame_rule(const struct arm_frame *frame);

static inline bool arm_frame_is_empty(const struct arm_frame *frame)
{
	return !frame->sp && !frame->saved[0] && !frame->sp_is_lost;
}

#endif
