/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * Unwind tables, which the host sends, and the stacks that the module writes with
 * them. Both are in the target's byte order. Registers have the numbers that the
 * machine's asm/perf_regs.h gives them.
 */
#ifndef _UAPI_PERFNET_UNWIND_H
#define _UAPI_PERFNET_UNWIND_H

#include <linux/types.h>

#define PERFNET_UNWIND_MAX_DEPTH	2048
#define PERFNET_UNWIND_MAX_ROWS		(1 << 24)
#define PERFNET_UNWIND_MAX_RULES	(1 << 16)

/* The CFA is the stack pointer that a function's caller had. */
enum perfnet_rule_kind {
	PERFNET_RULE_UNKNOWN,
	PERFNET_RULE_OUTERMOST,	/* there is no caller */
	PERFNET_RULE_BY_SP,	/* the CFA is sp + @cfa, with no flags and nothing LOST */
	PERFNET_RULE_BY_REG,	/* the CFA is @reg + @cfa */
	PERFNET_RULE_FRAME,	/* the frame pointer leads to the caller's, and a return address */
	PERFNET_RULE_SIGNAL,	/* the ip of a struct sigcontext lies at sp + @cfa */
};

#define PERFNET_RULE_LOAD	(1 << 0)	/* the word at @reg + @load stands for @reg */
#define PERFNET_RULE_RA_IN_REG	(1 << 1)	/* @ra is a register's number */
#define PERFNET_RULE_FROM_FP	(1 << 2)	/* @kept counts from fp, where fp is saved */
#define PERFNET_RULE_NEW_STACK	(1 << 3)	/* the caller is on another stack, or fp is 0 */
#define PERFNET_RULE_CLONE	(1 << 4)	/* OUTERMOST if register 0 is 0: a new thread */
#define PERFNET_RULE_INDEXED	(1 << 5)	/* @load grows by 8 times the register @index */
#define PERFNET_RULE_AT_CALLS	(1 << 6)	/* BY_REG holds only during a call */

/*
 * Beside sp, two registers are followed from frame to frame, since a CFA may count from
 * them. They are the frame pointer, and bx, x19, s1 or ARM's r7.
 */
#define PERFNET_NR_KEPT		2
#define PERFNET_KEPT_SAME	0
#define PERFNET_KEPT_LOST	1

struct perfnet_unwind_rule {
	__u8	kind;
	__u8	flags;
	__u8	reg;
	__u8	index;
	__s32	cfa;
	__s32	load;
	__s32	ra;			/* where the return address lies, from the CFA */
	__s32	kept[PERFNET_NR_KEPT];	/* the same for the caller's values of those two */
};

/*
 * Followed by the rules, __u32 start[nr_rows] and __u16 rule[nr_rows]. A row starts at
 * an offset in the file, and ends where the next starts. The rows are sorted.
 */
struct perfnet_unwind_table {
	__u32	nr_rules;
	__u32	nr_rows;
};

/* Why a stack has no more frames. */
enum perfnet_stack_end {
	PERFNET_END_NOT_YET,		/* a struct perfnet_dump follows */
	PERFNET_END_WHOLE,
	PERFNET_END_NO_USER,		/* the sample has no user half */
	PERFNET_END_DEPTH,
	PERFNET_END_NO_RULE,
	PERFNET_END_UNREADABLE,
	PERFNET_END_BROKEN,		/* it leads to no code, or down the stack */
	PERFNET_END_NO_ROOM,		/* for a dump, or for more of one */
	PERFNET_NR_ENDS
};

/* The unit is about 4 us. With a longer one, a map would seem younger than an index that has it. */
#define PERFNET_AGE_SHIFT	12
#define PERFNET_MAX_AGE		0xffffff

/*
 * Followed by __u32 word[nr_words], padded to 8 bytes. An even word is twice the signed
 * distance from the frame before, which for the first is 0. An odd word is twice the upper
 * half of an address, plus one, and the next word is the lower half. A caller's address is
 * one less than the return address, so that it lies within the call.
 *
 * The frames were found with the maps that the process had no more than an age ago.
 */
struct perfnet_stack {
	__u16	size;			/* with all that follows */
	__u16	nr_words;
	__u16	age_low;
	__u8	end;
	__u8	age_high;
};

enum perfnet_abi_number {
	PERFNET_ABI_X86_64,
	PERFNET_ABI_I386,
	PERFNET_ABI_ARM64,
	PERFNET_ABI_ARM,
	PERFNET_ABI_RISCV64,
	PERFNET_NR_ABIS
};

/* On ARM, the lowest bit of a return address only says that the caller is Thumb code. */
#define PERFNET_ARM_CODE_MASK	0xfffffffeULL

#define PERFNET_DUMP_IN_CALL	(1 << 0)	/* @ip is one less than a return address */
#define PERFNET_DUMP_VAGUE_SP	(1 << 1)	/* the true sp may be higher */

#define PERFNET_DUMP_GROUP	64		/* words */
#define PERFNET_DUMP_SPAN	(64 << 10)	/* the most bytes of stack that it covers */

/*
 * The frame at which the module lacked a table, and the stack above it. Followed by a __u64
 * for each bit of @regs, and then by groups up to the stack's @size. A group is a __u64 with
 * a bit for each of its words, and a __u64 for each bit that is set. The first group has the
 * word at @sp, and is aligned to its own length. Words that can point neither to code nor into
 * the stack are left out.
 */
struct perfnet_dump {
	__u64	ip, sp;
	__u32	regs;
	__u8	abi;
	__u8	flags;
	__u8	end;			/* why there is no further group */
	__u8	reserved;
};

#endif /* _UAPI_PERFNET_UNWIND_H */
