// SPDX-License-Identifier: GPL-2.0
#include <linux/hash.h>

#include "compat/user_stack.h"
#include "core/account.h"
#include "core/recording.h"
#include "unwind/sieve.h"
#include "unwind/unwinder.h"

/* Handlers nest: a task, a softirq, an interrupt, an NMI. All but the outermost are rare. */
#define LEVELS		4
#define OUTER_BYTES	SZ_32K
#define INNER_BYTES	SZ_8K
#define CACHE_SLOTS	2048
#define NO_CONTEXT	U8_MAX

/* A run spans 1 GiB at the most, so with NOT_PLAIN added an offset is too far and cannot wrap. */
#define LONGEST_RUN	64
#define PLAIN_FRAME	SZ_16M
#define NOT_PLAIN	SZ_2G

/* An index is renewed long before its age would overflow. */
#define OLD_AGE		(PERFNET_MAX_AGE / 2)

/* No index has the serial 0. */
struct perfnet_cached_rule {
	u64 ip, serial;
	const struct perfnet_unwind_rule *rule;
	u32 cfa, ra;		/* both from sp */
};

/* Only the handler at that depth of nesting touches a level. */
struct perfnet_unwinder_level {
	struct perfnet_cached_rule *cache;
	u32 cache_mask;
	u32 size;
	u8 context;		/* NO_CONTEXT between two handlers */
	struct perfnet_stack *stack;
	struct perfnet_stepper stepper;
	const struct perfnet_cached_rule *trail[LONGEST_RUN];
};

struct perfnet_unwinder_cpu {
	struct perfnet_unwinder *unwinder;
	unsigned int nest;
	struct perfnet_unwinder_level levels[LEVELS];
	struct perfnet_cached_rule caches[CACHE_SLOTS + LEVELS - 1];
	u64 bytes[(OUTER_BYTES + (LEVELS - 1) * INNER_BYTES) / sizeof(u64)];
};

/* One sample's. */
struct perfnet_stack_walk {
	struct perfnet_unwinder *unwinder;
	struct perfnet_unwinder_level *level;
	const struct perfnet_index *index;	/* or NULL */
	u32 *next;
	u64 last;				/* frame */
	u32 frames_left;
};

static notrace int perfnet_peek_user(const struct perfnet_stepper *stepper, u64 address, u64 *value)
{
	unsigned long at = address, word;
	u32 narrow;

	if (likely(stepper->word == sizeof(word))) {
		if (at != address || get_user(word, (const unsigned long __user *)at))
			return PERFNET_END_UNREADABLE;
		*value = word;
		return 0;
	}
	if (get_user(narrow, (const u32 __user *)at))
		return PERFNET_END_UNREADABLE;
	*value = narrow;
	return 0;
}

/* NULL if the host must go on from @ip, or if that is in no code. *@end says which. */
static noinline notrace const struct perfnet_unwind_rule *
perfnet_walk_find_rule(const struct perfnet_stack_walk *walk, u64 ip, int *end)
{
	const struct perfnet_index_map *map = perfnet_index_map_at(walk->index, ip);
	struct perfnet_indexer *indexer = &walk->unwinder->indexer;
	const struct perfnet_unwind_table *table;

	*end = PERFNET_END_NOT_YET;
	if (!map && perfnet_index_has_all_code(indexer, walk->index))
		*end = PERFNET_END_BROKEN;
	else if (!map)
		perfnet_indexer_ask(indexer);
	if (!map)
		return NULL;

	/* Pairs with the release in perfnet_code_publish(). */
	table = smp_load_acquire(&map->code->table);
	if (table)
		return perfnet_table_rule(table, ip - map->bias);

	if (READ_ONCE(map->code->state) == PERFNET_CODE_NEW) {
		WRITE_ONCE(map->code->needed, true);
		perfnet_indexer_ask(indexer);
	}
	return NULL;
}

static __always_inline u32 *perfnet_walk_put_frame(u32 *to, u64 frame, u64 last)
{
	s64 word = (frame - last) * 2;

	if (likely(word == (s32)word)) {
		*to++ = word;
	} else {
		*to++ = upper_32_bits(frame) * 2 + 1;
		*to++ = lower_32_bits(frame);
	}
	return to;
}

static __always_inline void perfnet_cache_fill(struct perfnet_cached_rule *slot, u64 ip, u64 serial,
					       const struct perfnet_unwind_rule *rule)
{
	u32 cfa = rule->cfa, ra = cfa + rule->ra;
	bool is_plain = rule->kind == PERFNET_RULE_BY_SP && (cfa | ra) < PLAIN_FRAME;

	*slot = (struct perfnet_cached_rule) { ip, serial, rule, cfa, is_plain ? ra : NOT_PLAIN };
}

/* Only the last frame that has saved a register counts, so this looks back from @at. */
static __always_inline void perfnet_find_kept(struct perfnet_place *at,
					      const struct perfnet_cached_rule **trail, u32 count)
{
	bool has_fp = false, has_other = false;
	u64 cfa = at->sp;

	while (count-- && !(has_fp && has_other)) {
		const struct perfnet_unwind_rule *rule = trail[count]->rule;

		if (!has_fp)
			has_fp = perfnet_place_keep(at, 0, rule, cfa);
		if (!has_other)
			has_other = perfnet_place_keep(at, 1, rule, cfa);
		cfa -= rule->cfa;
	}
}

/*
 * Nearly all frames are plain: their rule is cached, and counts from sp. This takes a run of those
 * within one window of user access, since opening one costs more than a step.
 */
static noinline notrace void perfnet_walk_plain_frames(struct perfnet_stack_walk *walk)
{
	struct perfnet_unwinder_level *level = walk->level;
	const struct perfnet_cached_rule *cache = level->cache;
	/* For the array itself, UBSAN would add a call, which objtool forbids in the window. */
	const struct perfnet_cached_rule **trail = level->trail;
	const unsigned long base = level->stepper.at.sp;
	const u64 serial = walk->index->serial;
	const u32 furthest = min_t(unsigned long, TASK_SIZE_MAX - sizeof(long) - base, SZ_1G);
	const size_t mask = level->cache_mask, most = min_t(u32, walk->frames_left, LONGEST_RUN);
	u64 ip = level->stepper.at.ip, last = walk->last;
	u32 height = 0, *to = walk->next;
	struct perfnet_place at;
	size_t count;

	if (!user_read_access_begin((const void __user *)base, furthest + sizeof(long)))
		return;
	for (count = 0; count < most; count++) {
		const struct perfnet_cached_rule *slot = &cache[(ip + serial) & mask];
		/* With 32 bits, not even a mispredicted branch can reach the kernel's memory. */
		u32 offset = height + slot->ra;
		unsigned long ra;

		if (slot->ip != ip || slot->serial != serial || offset > furthest)
			break;
		unsafe_get_user(ra, (const unsigned long __user *)(base + offset), out);
		trail[count] = slot;
		height += slot->cfa;
		to = perfnet_walk_put_frame(to, ip, last);
		last = ip;
		ip = (ra & perfnet_code_mask(PERFNET_NATIVE_ABI)) - 1;
	}
out:
	user_read_access_end();
	if (!count)
		return;

	at = level->stepper.at;
	at.ip = ip;
	at.sp += height;
	perfnet_find_kept(&at, trail, count);
	perfnet_stepper_go_to(&level->stepper, &at);
	walk->frames_left -= count;
	walk->next = to;
	walk->last = last;
}

/* Each frame takes two words at the most. Returns an enum perfnet_stack_end. */
static __always_inline int perfnet_walk_frames(struct perfnet_stack_walk *walk)
{
	struct perfnet_unwinder_level *level = walk->level;
	struct perfnet_stepper *stepper = &level->stepper;
	u64 serial = walk->index->serial;

	while (walk->frames_left) {
		u64 ip = stepper->at.ip, frame;
		struct perfnet_cached_rule *slot = &level->cache[(ip + serial) & level->cache_mask];
		const struct perfnet_unwind_rule *rule = slot->rule;
		int end;

		if (slot->ip != ip || slot->serial != serial) {
			rule = perfnet_walk_find_rule(walk, ip, &end);
			if (!rule)
				return end;
			perfnet_cache_fill(slot, ip, serial, rule);
		}

		frame = perfnet_stepper_frame(stepper, rule);
		walk->next = perfnet_walk_put_frame(walk->next, frame, walk->last);
		walk->last = frame;
		walk->frames_left--;
		end = perfnet_stepper_step(stepper, rule, perfnet_peek_user);
		if (end)
			return end;
		if (rule->kind == PERFNET_RULE_BY_SP && stepper->word == sizeof(long))
			perfnet_walk_plain_frames(walk);
	}
	return PERFNET_END_DEPTH;
}

/* Sets ->index and the stack's age, unless there is no index that is young enough. */
static __always_inline void perfnet_walk_take_index(struct perfnet_stack_walk *walk, u64 time)
{
	struct perfnet_indexer *indexer = &walk->unwinder->indexer;
	const struct perfnet_index *index = perfnet_index_find(indexer, current->mm);
	u64 age = U64_MAX;

	/* A clock that was set back gives a great age, and so a new index. */
	if (index)
		age = (time - READ_ONCE(index->time) + BIT(PERFNET_AGE_SHIFT)) >> PERFNET_AGE_SHIFT;
	if (age > OLD_AGE || perfnet_index_is_doubtful(indexer, index))
		perfnet_indexer_ask(indexer);
	if (age <= PERFNET_MAX_AGE) {
		walk->index = index;
		walk->level->stack->age_low = (u16)age;
		walk->level->stack->age_high = age >> 16;
	}
}

/*
 * Dumps can take all of a thin link, and so keep out the very tables that would end them.
 * So once they have filled a ring, there are none until those tables have come.
 */
static notrace bool perfnet_walk_may_dump(struct perfnet_unwinder *unwinder, u64 spare)
{
	bool congested = spare < PERFNET_SMALLEST_DUMP ||
			 (READ_ONCE(unwinder->congested) && READ_ONCE(unwinder->codes.nr_awaited));

	if (congested != READ_ONCE(unwinder->congested))
		WRITE_ONCE(unwinder->congested, congested);
	return !congested;
}

/* Pads the frames, and returns what follows them. */
static __always_inline u64 *perfnet_walk_end_frames(const struct perfnet_stack_walk *walk)
{
	struct perfnet_stack *stack = walk->level->stack;

	stack->nr_words = walk->next - (u32 *)(stack + 1);
	if (stack->nr_words % 2)
		*walk->next = 0;
	return (u64 *)(walk->next + stack->nr_words % 2);
}

/* Returns the stack's end, or NULL if there is no room for a dump. */
static noinline notrace u64 *perfnet_walk_dump(const struct perfnet_stack_walk *walk, u32 size,
					       u64 spare)
{
	struct perfnet_unwinder *unwinder = walk->unwinder;
	const struct perfnet_index *index = walk->index;
	u64 *to = perfnet_walk_end_frames(walk);
	u64 room = (u8 *)walk->level->stack + size - (u8 *)to;

	if (!perfnet_walk_may_dump(unwinder, spare) || room < PERFNET_SMALLEST_DUMP)
		return NULL;

	if (index && !perfnet_index_has_all_code(&unwinder->indexer, index))
		index = NULL;
	perfnet_stepper_settle(&walk->level->stepper, perfnet_peek_user);
	return perfnet_dump_write(&walk->level->stepper, index, to,
				  to + min(room, spare) / sizeof(u64));
}

/* Returns the stack's end. */
static __always_inline u64 *perfnet_walk_stack(struct perfnet_stack_walk *walk,
					       struct pt_regs *user,
					       const struct perfnet_unwind_order *order)
{
	struct perfnet_stepper *stepper = &walk->level->stepper;
	struct perfnet_stack *stack = walk->level->stack;
	u32 size = min(walk->level->size, order->most), *first = walk->next;
	int abi = perfnet_read_user_regs(user, stepper->regs);
	u64 *end;

	if (abi < 0) {
		stack->end = PERFNET_END_NO_RULE;
	} else if (!perfnet_user_memory_is_currents(user)) {
		stack->end = PERFNET_END_UNREADABLE;
	} else {
		perfnet_stepper_init(stepper, abi, instruction_pointer(user),
				     user_stack_pointer(user), perfnet_user_regs(abi),
				     perfnet_code_mask(abi));
		perfnet_walk_take_index(walk, order->time);
		walk->frames_left = min_t(u32, order->depth, (size - sizeof(*stack)) / sizeof(u64));
		stack->end = walk->index ? perfnet_walk_frames(walk) : PERFNET_END_NOT_YET;
	}

	if (stack->end == PERFNET_END_NOT_YET) {
		end = perfnet_walk_dump(walk, size, order->spare);
		if (end)
			return end;
		stack->end = PERFNET_END_NO_ROOM;
	}

	/* The first frame needs no rule. */
	if (walk->next == first)
		walk->next = perfnet_walk_put_frame(first, instruction_pointer(user), 0);
	return perfnet_walk_end_frames(walk);
}

/* In the middle of an exec, the registers are still those of the old program. */
static __always_inline struct pt_regs *perfnet_user_regs_of(struct pt_regs *regs)
{
	if (!regs || !current->mm || current->flags & PERFNET_PF_NO_USER)
		return NULL;
	if (perfnet_regs_are_users(regs))
		return regs;
	if (!perfnet_user_regs_are_saved(regs) || !READ_ONCE(current->mm->start_code))
		return NULL;
	return task_pt_regs(current);
}

notrace const struct perfnet_stack *perfnet_unwind_begin(struct perfnet_unwinder_cpu *cpu,
							 const struct perfnet_unwind_order *order)
{
	static const struct perfnet_stack none __aligned(sizeof(u64)) = {
		.size = sizeof(none), .end = PERFNET_END_NO_USER,
	};
	struct pt_regs *user = perfnet_user_regs_of(order->regs);
	struct perfnet_stack_walk walk = { .unwinder = cpu->unwinder };
	unsigned int nest = READ_ONCE(cpu->nest);
	perfnet_segment_t segment;
	struct perfnet_stack *stack;

	/* A handler that comes between the load and the store leaves nest as it found it. */
	WRITE_ONCE(cpu->nest, nest + 1);
	barrier();
	if (nest >= LEVELS)
		return &none;

	/* A sample of the unwinder's own page fault would start on the same stack again. */
	walk.level = &cpu->levels[nest];
	WRITE_ONCE(walk.level->context, interrupt_context_level());
	if (!user || (nest && walk.level[-1].context == walk.level->context))
		return &none;

	stack = walk.level->stack;
	*stack = (struct perfnet_stack) {};
	walk.next = (u32 *)(stack + 1);

	rcu_read_lock();
	pagefault_disable();
	segment = perfnet_only_user_memory();
	stack->size = (u8 *)perfnet_walk_stack(&walk, user, order) - (u8 *)stack;
	perfnet_restore_segment(segment);
	pagefault_enable();
	rcu_read_unlock();
	return stack;
}

notrace void perfnet_unwind_end(struct perfnet_unwinder_cpu *cpu)
{
	unsigned int nest = cpu->nest - 1;

	barrier();
	if (nest < LEVELS)
		WRITE_ONCE(cpu->levels[nest].context, NO_CONTEXT);
	WRITE_ONCE(cpu->nest, nest);
}

static void perfnet_unwinder_cpu_init(struct perfnet_unwinder_cpu *cpu)
{
	struct perfnet_cached_rule *cache = cpu->caches;
	u8 *bytes = (u8 *)cpu->bytes;
	int i;

	for (i = 0; i < LEVELS; i++) {
		struct perfnet_unwinder_level *level = &cpu->levels[i];

		level->cache = cache;
		level->cache_mask = i ? 0 : CACHE_SLOTS - 1;
		level->size = i ? INNER_BYTES : OUTER_BYTES;
		level->context = NO_CONTEXT;
		level->stack = (void *)bytes;
		cache += level->cache_mask + 1;
		bytes += level->size;
	}
}

struct perfnet_unwinder_cpu *perfnet_unwinder_cpu(struct perfnet_unwinder *unwinder, int cpu,
						  struct perfnet_request *req)
{
	struct perfnet_unwinder_cpu *new = perfnet_array_get(&unwinder->cpus, cpu);
	u64 cost = roundup_pow_of_two(sizeof(*new));
	int err = 0;

	if (new)
		return new;

	while (!err && unwinder->cpus.len <= cpu)
		err = perfnet_array_add(&unwinder->cpus, NULL);
	err = err ?: perfnet_account_charge(PERFNET_COST_UNWINDING, cost, req);
	if (err)
		return ERR_PTR(err);
	unwinder->charged += cost;

	new = kvzalloc_node(sizeof(*new), GFP_KERNEL | __GFP_NOWARN, cpu_to_node(cpu));
	if (!new)
		return ERR_PTR(-ENOMEM);
	new->unwinder = unwinder;
	perfnet_unwinder_cpu_init(new);
	unwinder->cpus.items[cpu] = new;
	return new;
}

struct perfnet_unwinder *perfnet_unwinder_new(struct perfnet_request *req)
{
	struct perfnet_unwinder *unwinder = perfnet_zalloc(sizeof(*unwinder));
	int err;

	if (!unwinder)
		return ERR_PTR(-ENOMEM);

	perfnet_codes_init(&unwinder->codes, req->rec->waker);
	err = perfnet_indexer_init(&unwinder->indexer, &unwinder->codes, req);
	if (err)
		perfnet_unwinder_free(unwinder);
	return err ? ERR_PTR(err) : unwinder;
}

void perfnet_unwinder_free(struct perfnet_unwinder *unwinder)
{
	struct perfnet_unwinder_cpu *cpu;
	u32 i;

	if (!unwinder)
		return;

	perfnet_indexer_clear(&unwinder->indexer);
	perfnet_codes_clear(&unwinder->codes);
	perfnet_array_for_each(&unwinder->cpus, i, cpu)
		kvfree(cpu);
	perfnet_array_free(&unwinder->cpus);
	perfnet_account_refund(PERFNET_COST_UNWINDING, unwinder->charged);
	perfnet_free(unwinder);
}
