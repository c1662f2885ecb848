// SPDX-License-Identifier: GPL-2.0
/*
 * ORC's tables are not exported. So a step is learnt by letting the kernel's unwinder take it on
 * a model of a stack, where each word holds its own index. A step fits in one word, and stays true
 * as long as its code is there. So all CPUs and contexts share one table with no lock.
 *
 * Only plain calls on the task's stack are known, in the text of the kernel or of a module. A
 * chain that has an interrupt, an exception or generated code within it is left to perf.
 */
#include "unwind/kernel_steps.h"

#ifdef CONFIG_UNWINDER_ORC
#include <asm/unwind.h>
#include <linux/hash.h>
#include <linux/jiffies.h>
#include <linux/perf_event.h>
#include <linux/sched/task_stack.h>

#define PAIR_BITS	10
#define MOST_MODULES	512
#define LESSONS_PER_TICK	4
#define WORD		sizeof(unsigned long)

/* In the model, sp is at the first word. A frame that reaches beyond bp is too large. */
#define MODEL_WORDS	512
#define MODEL_BP	448

/* All code lies in the last 2 GiB, so this bit is free to tell a tracepoint from a call. */
#define KEY_OF_CALL	BIT(31)

enum perfnet_step_kind {
	STEP_UNKNOWN,
	STEP_BY_SP,
	STEP_BY_BP,
	STEP_BY_BP_SHOWN,	/* a tracepoint's, in a kernel whose chains start with regs->ip */
	STEP_LAST,		/* no call follows, so at the top of the stack the chain ends */
	STEP_OTHER,
};

union perfnet_step {
	struct {
		u32 key;
		u16 size;	/* from that register to the caller's sp */
		u8 kind;
		u8 bp_below;	/* the caller's bp is so many words below its sp; 0 if unchanged */
	};
	u64 word;
};

#define STEP_OF_KIND(which)	((union perfnet_step) { .kind = (which) })

static u64 steps[1 << PAIR_BITS][2];
static unsigned long model[MODEL_WORDS];

/* The text of each module in one word: its size above the low half of its address. */
static u64 texts[MOST_MODULES];

/* Learning costs more than perf's chain, so steps that evict each other must not do it often. */
static unsigned long lesson_tick;
static unsigned int lessons;

static __always_inline union perfnet_step perfnet_step_find(unsigned long ip, u32 key)
{
	const u64 *pair = steps[hash_32(key, PAIR_BITS)];
	union perfnet_step step = { .word = READ_ONCE(pair[0]) };

	if (unlikely(ip < __START_KERNEL_map))
		return STEP_OF_KIND(STEP_OTHER);
	if (step.key != key)
		step.word = READ_ONCE(pair[1]);
	return step.key == key ? step : STEP_OF_KIND(STEP_UNKNOWN);
}

/* The victim changes with time, or else two steps of one chain could evict each other for ever. */
static notrace void perfnet_step_keep(unsigned long ip, u32 key, union perfnet_step step)
{
	u64 *pair = steps[hash_32(key, PAIR_BITS)];

	step.key = key;
	if (perfnet_step_find(ip, key).kind == STEP_UNKNOWN)
		WRITE_ONCE(pair[READ_ONCE(pair[0]) && (!READ_ONCE(pair[1]) || jiffies % 2)],
			   step.word);
}

static __always_inline unsigned long perfnet_stack_word(unsigned long address)
{
	return READ_ONCE_NOCHECK(*(const unsigned long *)address);
}

/* A tracepoint's regs->sp is the frame pointer of its function. */
notrace int perfnet_kernel_steps_follow(const struct pt_regs *regs, u64 *ips, u32 most)
{
	const unsigned long top = (unsigned long)task_pt_regs(current);
	unsigned long ip = regs->ip, sp = regs->sp, bp = sp, base;
	union perfnet_step step;
	u32 nr = 0;

	/* The CPU's own registers have that flag, and perf starts from those in another way. */
	if (most < PERFNET_KERNEL_STEPS_HEAD || regs->flags & X86_EFLAGS_FIXED ||
	    sp < (unsigned long)task_stack_page(current) || sp >= top)
		return 0;

	step = perfnet_step_find(ip, ip & ~KEY_OF_CALL);
	ips[nr++] = PERF_CONTEXT_KERNEL;
	if (step.kind == STEP_BY_BP_SHOWN)
		ips[nr++] = ip;

	while (step.kind != STEP_UNKNOWN && step.kind < STEP_LAST) {
		base = step.kind == STEP_BY_SP ? sp : bp;
		if (nr == most || base < sp || base > top - step.size)
			return 0;

		sp = base + step.size;
		if (step.bp_below)
			bp = perfnet_stack_word(sp - step.bp_below * WORD);
		ip = perfnet_stack_word(sp - WORD);
		ips[nr++] = ip;
		step = perfnet_step_find(ip, ip);
	}
	if (step.kind == STEP_UNKNOWN)
		return -ENOENT;

	/* A task can fault by jumping into the kernel's text, and perf then shows that address. */
	return step.kind == STEP_LAST && sp == top &&
	       task_pt_regs(current)->ip < __START_KERNEL_map ? nr : 0;
}

/* BPF, ftrace and a module's start-up code also lie among the modules, and go with no notice. */
static notrace bool perfnet_text_stays(unsigned long ip)
{
	size_t i;

	for (i = 0; ip >= MODULES_VADDR && i < MOST_MODULES; i++) {
		u64 text = READ_ONCE(texts[i]);

		if (lower_32_bits(ip - text) < upper_32_bits(text))
			return true;
	}
	return ip < MODULES_VADDR;
}

/* A race only lets a few more through. */
static notrace bool perfnet_may_learn(void)
{
	unsigned long now = jiffies;
	unsigned int taken = READ_ONCE(lesson_tick) == now ? READ_ONCE(lessons) : 0;

	if (taken >= LESSONS_PER_TICK)
		return false;
	WRITE_ONCE(lesson_tick, now);
	WRITE_ONCE(lessons, taken + 1);
	return true;
}

/* @state has just left the tracepoint's function. */
static notrace union perfnet_step perfnet_first_step(const struct pt_regs *regs,
						     struct unwind_state *state, const u64 *ips)
{
	union perfnet_step step = { .size = 2 * WORD, .kind = STEP_OTHER, .bp_below = 2 };

	if (unwind_done(state) || state->sp != regs->sp + step.size ||
	    state->bp != perfnet_stack_word(regs->sp) || ips[0] != PERF_CONTEXT_KERNEL ||
	    !perfnet_text_stays(regs->ip))
		return step;

	if (ips[1] == regs->ip && ips[2] == state->ip)
		step.kind = STEP_BY_BP_SHOWN;
	else if (ips[1] == state->ip)
		step.kind = STEP_BY_BP;
	return step;
}

/* The step from @state, which must be a call: the unwinder warns if it cannot read registers. */
static notrace union perfnet_step perfnet_step_in_model(struct unwind_state *state)
{
	unsigned long words, below = 0;
	bool by_bp;

	state->stack_info.begin = model;
	state->stack_info.end = model + MODEL_WORDS;
	state->sp = (unsigned long)model;
	state->bp = (unsigned long)(model + MODEL_BP);
	if (!unwind_next_frame(state) || unwind_error(state) || state->ip >= MODEL_WORDS ||
	    state->sp != (unsigned long)(model + state->ip + 1))
		return STEP_OF_KIND(STEP_OTHER);

	by_bp = state->ip >= MODEL_BP;
	words = state->ip + 1 - by_bp * MODEL_BP;
	if (state->bp != (unsigned long)(model + MODEL_BP)) {
		below = state->ip + 1 - state->bp;
		if (!below || below > min_t(unsigned long, words, U8_MAX))
			return STEP_OF_KIND(STEP_OTHER);
	}
	return (union perfnet_step) {
		.size = words * WORD, .kind = by_bp ? STEP_BY_BP : STEP_BY_SP, .bp_below = below,
	};
}

/* Moves @state on. The real step checks what the model shows. */
static notrace union perfnet_step perfnet_next_step(struct unwind_state *state)
{
	unsigned long sp = state->sp, bp = state->bp;
	struct unwind_state before = *state;
	union perfnet_step step;

	if (!unwind_next_frame(state) || state->regs)
		return STEP_OF_KIND(STEP_LAST);

	step = perfnet_step_in_model(&before);
	if (state->sp != (step.kind == STEP_BY_SP ? sp : bp) + step.size)
		return STEP_OF_KIND(STEP_OTHER);
	return step;
}

noinline notrace void perfnet_kernel_steps_learn(const struct pt_regs *regs, const u64 *head)
{
	struct unwind_state state;
	union perfnet_step step;
	int i;

	if (!perfnet_may_learn())
		return;

	/* An error comes from the frames of the moment, and would spoil every step after it. */
	unwind_start(&state, current, NULL, (unsigned long *)regs->sp);
	if (unwind_error(&state))
		return;
	step = perfnet_first_step(regs, &state, head);
	perfnet_step_keep(regs->ip, regs->ip & ~KEY_OF_CALL, step);

	for (i = 0; i < PERFNET_KERNEL_STEPS_MOST && step.kind < STEP_LAST; i++) {
		unsigned long ip = perfnet_stack_word(state.sp - WORD);

		/* A tracer may have put its trampoline in the place of the return address. */
		step = STEP_OF_KIND(STEP_OTHER);
		if (unwind_get_return_address(&state) == ip && perfnet_text_stays(ip))
			step = perfnet_next_step(&state);
		perfnet_step_keep(ip, ip, step);
	}
}

/* This forgets all steps. A task learns only from its own stack, so none of gone code returns. */
static void perfnet_steps_replace_text(u64 old, u64 new)
{
	size_t i = 0;

	while (i < MOST_MODULES && texts[i] != old)
		i++;
	if (i < MOST_MODULES)
		WRITE_ONCE(texts[i], new);

	for (i = 0; i < ARRAY_SIZE(steps); i++) {
		WRITE_ONCE(steps[i][0], 0);
		WRITE_ONCE(steps[i][1], 0);
	}
}

void perfnet_kernel_steps_add_text(u64 start, u64 size)
{
	perfnet_steps_replace_text(0, size << 32 | lower_32_bits(start));
}

void perfnet_kernel_steps_remove_text(u64 start, u64 size)
{
	perfnet_steps_replace_text(size << 32 | lower_32_bits(start), 0);
}

void perfnet_kernel_steps_init(void)
{
	size_t i;

	for (i = 0; i < MODEL_WORDS; i++)
		model[i] = i;
}
#endif
