/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Steps from a frame to its caller's, by one rule. The module does that on a live stack, and
 * the host on a dump. Rules come from the network and stacks from any process, so no value
 * of either is trusted. A step has no loop that they could lengthen, and reaches the stack
 * only through its caller's function.
 *
 * Most steps read one word, the return address. Of a kept register only the place is noted,
 * and it is read when a rule needs it.
 */
#ifndef PERFNET_LIB_STEPPER_H
#define PERFNET_LIB_STEPPER_H

#include "lib/env.h"

#include <perfnet/unwind.h>

#define PERFNET_NR_REGS		32

struct perfnet_abi {
	u8 word;			/* in bytes */
	u8 sp;
	u8 kept[PERFNET_NR_KEPT];
	u8 link;			/* the register that a call sets, or 0 */
	bool fp_is_cfa;			/* so the frame record lies below fp, and not at it */
	s8 below_ip[PERFNET_NR_REGS];	/* in a struct sigcontext, in words; 0 if not there */
};

extern const struct perfnet_abi perfnet_abis[PERFNET_NR_ABIS];

struct perfnet_place {
	u64 ip, sp;
	u64 kept[PERFNET_NR_KEPT];	/* where each lies; 0 while it is in the stepper's ->regs */
};

struct perfnet_stepper {
	struct perfnet_place at;
	u64 code_mask;			/* takes the signature off a return address */
	u32 known;			/* a bit for each valid one of ->regs */
	u32 kept_mask;
	u8 flags;			/* PERFNET_DUMP_* */
	u8 word;
	const struct perfnet_abi *abi;
	u64 regs[PERFNET_NR_REGS];
};

/* Reads a word of the stack, or returns why it cannot as an enum perfnet_stack_end. */
typedef int perfnet_peek_fn(const struct perfnet_stepper *stepper, u64 address, u64 *value);

/* Leaves ->regs as they are. @known has a bit for each that the caller fills in. */
static inline void perfnet_stepper_init(struct perfnet_stepper *stepper,
					enum perfnet_abi_number abi, u64 ip, u64 sp, u32 known,
					u64 code_mask)
{
	stepper->abi = &perfnet_abis[abi];
	stepper->word = stepper->abi->word;
	stepper->at = (struct perfnet_place) { .ip = ip, .sp = sp };
	stepper->code_mask = code_mask;
	stepper->known = known;
	stepper->kept_mask = 1U << stepper->abi->kept[0] | 1U << stepper->abi->kept[1];
	stepper->flags = 0;
}

/* The present frame's address in a call chain. A signal's trampoline has made no call. */
static __always_inline u64 perfnet_stepper_frame(const struct perfnet_stepper *stepper,
						 const struct perfnet_unwind_rule *rule)
{
	if (rule->kind == PERFNET_RULE_SIGNAL && stepper->flags & PERFNET_DUMP_IN_CALL)
		return stepper->at.ip + 1;
	return stepper->at.ip;
}

/* These two are parts of a step by a BY_SP rule, for a caller that reads the stack itself. */

/* Returns whether the frame has saved that register. */
static __always_inline bool perfnet_place_keep(struct perfnet_place *at, int i,
					       const struct perfnet_unwind_rule *rule, u64 cfa)
{
	if (rule->kept[i] == PERFNET_KEPT_SAME)
		return false;
	at->kept[i] = cfa + rule->kept[i];
	return true;
}

static __always_inline void perfnet_stepper_go_to(struct perfnet_stepper *stepper,
						  const struct perfnet_place *caller)
{
	stepper->at = *caller;
	stepper->known &= stepper->kept_mask;
	stepper->flags = PERFNET_DUMP_IN_CALL;
}

/* Returns 0 if there is a next frame, or else an enum perfnet_stack_end. */
int perfnet_stepper_step(struct perfnet_stepper *stepper, const struct perfnet_unwind_rule *rule,
			 perfnet_peek_fn *peek);

/* Brings the kept registers into ->regs, so that the stack below sp is needed no more. */
void perfnet_stepper_settle(struct perfnet_stepper *stepper, perfnet_peek_fn *peek);

#endif
