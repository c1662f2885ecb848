// SPDX-License-Identifier: GPL-2.0
#include "unwind/arm_frame.h"

#define LARGEST_FRAME	(1 << 24)

static u8 register_of(size_t saved)
{
	return saved ? perfnet_abis[PERFNET_ABI_ARM].kept[saved - 1] : ARM_LR;
}

/* Code that is written by hand does not load a register back if it has not changed it. */
static enum arm_step move_sp(struct arm_frame *frame, int64_t height)
{
	if (height < frame->saved[0] || height > LARGEST_FRAME)
		return ARM_STEP_ABSURD;

	frame->sp = (int)height;
	for (size_t i = 1; i < G_N_ELEMENTS(frame->saved); i++) {
		if (frame->saved[i] > frame->sp)
			frame->saved[i] = 0;
	}
	return ARM_STEP_ON;
}

static enum arm_step set_sp(struct arm_frame *frame, const struct arm_instruction *insn)
{
	if (insn->rn == ARM_SP)
		return frame->sp_is_lost ? ARM_STEP_ON :
					   move_sp(frame, (int64_t)frame->sp - insn->offset);
	if (!frame->by_fp)
		return ARM_STEP_NEEDS_FP;

	frame->sp_is_lost = insn->rn != frame->fp;
	if (!frame->fp_height)
		return ARM_STEP_UNKNOWN;
	return frame->sp_is_lost ? ARM_STEP_ON :
				   move_sp(frame, (int64_t)frame->fp_height - insn->offset);
}

static enum arm_step set(struct arm_frame *frame, const struct arm_instruction *insn)
{
	int64_t base = insn->rn == ARM_SP ? frame->sp : frame->fp_height;
	int64_t height = base - insn->offset;

	if (insn->rd == ARM_PC && (insn->rn != ARM_LR || frame->saved[0]))
		return ARM_STEP_JUMP;
	if (insn->rd == ARM_PC)
		return arm_frame_is_empty(frame) ? ARM_STEP_RETURN : ARM_STEP_ABSURD;
	if (insn->rd == ARM_SP)
		return set_sp(frame, insn);

	/* Only in a function that needs one is that register known to be a frame pointer. */
	if (insn->rd == frame->fp && frame->by_fp &&
	    insn->rn == (frame->fp_height ? frame->fp : ARM_SP)) {
		if (height <= 0 || height > LARGEST_FRAME)
			return ARM_STEP_ABSURD;
		frame->fp_height = (int)height;
	}
	return ARM_STEP_ON;
}

/* A register that is stored a second time holds some other value by then. */
static enum arm_step store(struct arm_frame *frame, const struct arm_instruction *insn)
{
	if (frame->sp_is_lost)
		return ARM_STEP_ON;
	if (insn->offset && insn->list & 1 << ARM_LR && frame->saved[0])
		return ARM_STEP_ABSURD;

	for (size_t i = 0; i < G_N_ELEMENTS(frame->saved); i++) {
		if (insn->list & 1 << register_of(i) && !frame->saved[i])
			frame->saved[i] = MAX(frame->sp - insn->at[register_of(i)], 0);
	}
	return move_sp(frame, frame->sp - insn->offset);
}

/* The pc takes lr's value. A pop of either also shows where a lost sp is. */
static enum arm_step load(struct arm_frame *frame, const struct arm_instruction *insn)
{
	bool returns = insn->list & 1 << ARM_PC;
	u8 link = returns ? ARM_PC : ARM_LR;

	if (frame->sp_is_lost && !(insn->offset && insn->list & 1 << link))
		return returns ? ARM_STEP_JUMP : ARM_STEP_ON;
	if (frame->sp_is_lost)
		frame->sp = frame->saved[0] + insn->at[link];
	frame->sp_is_lost = false;

	for (size_t i = 0; i < G_N_ELEMENTS(frame->saved); i++) {
		u8 reg = i ? register_of(i) : link;

		if (!(insn->list & 1 << reg) || frame->sp - insn->at[reg] != frame->saved[i])
			continue;
		frame->saved[i] = 0;
		if (reg == frame->fp)
			frame->fp_height = 0;
	}
	if (move_sp(frame, frame->sp - insn->offset) || (returns && !arm_frame_is_empty(frame)))
		return ARM_STEP_ABSURD;
	return returns ? ARM_STEP_RETURN : ARM_STEP_ON;
}

/* Only a new thread calls with its lr unsaved, when it comes out of clone. */
static enum arm_step call(struct arm_frame *frame)
{
	frame->is_outermost |= !frame->saved[0] && frame->made_syscall;
	return frame->saved[0] || frame->is_outermost ? ARM_STEP_ON : ARM_STEP_ABSURD;
}

enum arm_step arm_frame_step(struct arm_frame *frame, const struct arm_instruction *insn)
{
	bool pushes_lr = insn->op == ARM_STORE && insn->list & 1 << ARM_LR;

	/* That would be the next function. */
	if (frame->is_outermost && (pushes_lr || (insn->op == ARM_SET && insn->rd == ARM_PC)))
		return ARM_STEP_UNKNOWN;
	if (frame->is_outermost)
		return ARM_STEP_ON;

	frame->made_syscall |= insn->op == ARM_SYSCALL;
	switch (insn->op) {
	case ARM_SET:
		return set(frame, insn);
	case ARM_STORE:
		return store(frame, insn);
	case ARM_LOAD:
		return load(frame, insn);
	case ARM_CALL:
		return call(frame);
	default:
		return ARM_STEP_ON;
	}
}

struct perfnet_unwind_rule arm_frame_rule(const struct arm_frame *frame)
{
	struct perfnet_unwind_rule rule = {
		.kind = frame->fp_height || !frame->saved[0] ? PERFNET_RULE_BY_REG :
							       PERFNET_RULE_BY_SP,
		.flags = frame->saved[0] ? 0 : PERFNET_RULE_RA_IN_REG,
		.reg = frame->fp_height ? frame->fp : ARM_SP,
		.cfa = frame->fp_height ?: frame->sp,
		.ra = -frame->saved[0] ?: ARM_LR,
		.kept = { -frame->saved[1], -frame->saved[2] },
	};

	return frame->is_outermost ? rule_of_kind(PERFNET_RULE_OUTERMOST) : rule;
}
