// SPDX-License-Identifier: GPL-2.0
/*
 * The writer runs in any context, with preemption off. It takes no lock, allocates
 * nothing and cannot fault. A sample that it could not write exactly as perf would
 * goes to perf's writer, and so into the CPU's other ring. x86 has two exceptions.
 * perf adds the base of an LDT segment to an address. And it gives a KVM guest the
 * wake-up of ksoftirqd that ends an interrupt which the guest's CPU took.
 *
 * Only their times order a sample and a task record, since they are in different rings. But
 * a clock can stand still: without a stable TSC, perf's does while a tick is late. So a
 * sample is dated a nanosecond early, which puts it before all that follows. And once perf's
 * ring has moved, samples go into that ring until the clock has moved too. A snapshot has no
 * order against task records with either writer, so its times are left as they are.
 */
#include <linux/delay.h>
#include <linux/pid_namespace.h>
#include <linux/sched/clock.h>

#include "core/recording.h"
#include "perf/private.h"
#include "perf/ring_pages.h"
#include "perf/writer.h"
#include "perf/writer_ring.h"
#include "unwind/kernel_steps.h"
#include "unwind/unwinder.h"

/* Of the raw data, this much travels in the parts. */
#define RAW_HEAD	sizeof(u64)
#define RAW_TAIL	sizeof(u32)

/* A clock that takes longer steps would send most samples to perf's ring, which is small. */
#define CLOCK_STEP_NS	250
#define CLOCK_TRIES	16
#define CLOCK_TICKS	8

/* What a sample has beyond its parts and its raw data. */
struct perfnet_writer_chain {
	const u64 *ips;
	u64 nr;
	u64 regs[2];		/* the ABI and, if there is one, the link register */
	u32 nr_regs;
	const u64 *stack;	/* the unwinder's */
	u32 stack_words;
};

static __always_inline u64 *perfnet_writer_copy(u64 *to, const u64 *from, size_t words)
{
	size_t i = words;

	/* Most records have a few words, for which memcpy() takes longer to start than this. */
	while (i--)
		to[i] = from[i];
	return to + words;
}

static __always_inline u64 perfnet_writer_pair(u32 first, u32 second)
{
	const union {
		u32 halves[2];
		u64 word;
	} pair = { { first, second } };

	return pair.word;
}

static __always_inline u64 perfnet_writer_header(u64 time, u16 what, u16 size)
{
	const union {
		struct perfnet_compact header;
		u64 word;
	} start = { { time, what, size } };

	return start.word;
}

/* perf gives -1 for an id that a dead task has given up. */
static noinline notrace u64 perfnet_writer_dying_ids(void)
{
	if (pid_alive(current))
		return perfnet_writer_pair(current->pid, current->tgid);
	return perfnet_writer_pair(-1, task_tgid_nr_ns(current, &init_pid_ns) ?: -1);
}

static __always_inline void *perfnet_writer_reserve(const struct perfnet_writer *writer, u64 size,
						    bool plain)
{
	struct perfnet_writer_ring *ring = writer->ring;

	if (!plain && size > PERFNET_COMPACT_MAX)
		return NULL;
	if (plain || !writer->backward)
		return perfnet_nested_reserve(&ring->nested, size);

	/* Pairs with the release in perfnet_writer_ring_pause(). */
	if (smp_load_acquire(&ring->paused))
		return NULL;
	return perfnet_nested_reserve_backward(&ring->nested, size);
}

/* The ip decides the CPU's mode, so that needs no comparison of its own. */
static __always_inline u16 perfnet_writer_changes(const struct perfnet_writer_parts *last,
						  const struct perfnet_writer_parts *now)
{
	u16 what = 0;

	if (now->rest_word != last->rest_word)
		what |= PERFNET_COMPACT_REST;
	if (now->ids_word != last->ids_word || now->task.raw_head != last->task.raw_head)
		what |= PERFNET_COMPACT_TASK;
	if (now->ip != last->ip || now->period != last->period)
		what |= PERFNET_COMPACT_SITE;
	return what;
}

static __always_inline u64 perfnet_writer_parts_size(u16 what)
{
	return (what & PERFNET_COMPACT_REST ? sizeof(struct perfnet_compact_rest) : 0) +
	       (what & PERFNET_COMPACT_TASK ? sizeof(struct perfnet_compact_task) : 0) +
	       (what & PERFNET_COMPACT_SITE ? sizeof(struct perfnet_compact_site) : 0);
}

static __always_inline u64 *perfnet_writer_put_parts(u64 *to, u16 what,
						     const struct perfnet_writer_parts *now,
						     struct pt_regs *regs)
{
	if (what & PERFNET_COMPACT_REST)
		*to++ = now->rest_word;
	if (what & PERFNET_COMPACT_TASK) {
		*to++ = now->ids_word;
		*to++ = now->task.raw_head;
	}
	if (what & PERFNET_COMPACT_SITE) {
		*to++ = now->ip;
		*to++ = now->period;
		*to++ = user_mode(regs) ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL;
	}
	return to;
}

/* An inner writer may have told of the loss meanwhile, and then the count is 0. */
static __always_inline u64 *perfnet_writer_put_lost(u64 *to, const struct perfnet_writer *writer,
						    u64 time, u64 ids)
{
	*to++ = perfnet_writer_header(time, writer->index | PERFNET_COMPACT_LOST,
				      sizeof(struct perfnet_compact_lost));
	*to++ = perfnet_writer_pair(time >> 32, 0);
	*to++ = ids;
	*to++ = local_xchg(&writer->ring->lost, 0);
	return to;
}

static __always_inline u64 perfnet_writer_time(const struct perfnet_writer *writer)
{
	return (unlikely(writer->clock) ? writer->clock() : local_clock()) - writer->early;
}

static __always_inline bool perfnet_writer_is_behind(const struct perfnet_writer *writer)
{
	return READ_ONCE(*writer->perfs_head) != READ_ONCE(writer->head_passed);
}

/* Moves *@time past that of all records in perf's ring. False if the clock stands still. */
static noinline notrace bool perfnet_writer_catch_up(struct perfnet_writer *writer, u64 *time)
{
	unsigned long head = READ_ONCE(*writer->perfs_head);
	u64 latest = perfnet_writer_time(writer) + 1;
	int i;

	for (i = 0; i < CLOCK_TRIES; i++) {
		*time = perfnet_writer_time(writer);
		if (*time > latest) {
			WRITE_ONCE(writer->head_passed, head);
			return true;
		}
	}
	return false;
}

static __always_inline size_t perfnet_writer_raw_words(const struct perf_raw_frag *raw)
{
	return (raw->size - RAW_HEAD - RAW_TAIL) / sizeof(u64);
}

static __always_inline u64 perfnet_writer_rest(u64 time, const struct perf_raw_frag *raw)
{
	return perfnet_writer_pair(time >> 32, *(const u32 *)(raw->data + raw->size - RAW_TAIL));
}

/* Ends what perfnet_nested_enter() began, for a sample that was written or lost. */
static __always_inline void perfnet_writer_finish(const struct perf_event *event,
						  struct perfnet_writer_ring *ring,
						  unsigned int depth, bool backward)
{
	if (unlikely(perfnet_perf_wakes_at_once(event)))
		perfnet_nested_hurry(&ring->nested);
	if (perfnet_nested_leave(&ring->nested, depth) && !backward)
		perfnet_writer_ring_queue_wakeup(ring);
}

/*
 * Writes a sample into a ring that has been entered. With @plain, the compiler leaves
 * out what only a few need. A plain sample is its ring's outermost, has no call chain,
 * goes forward, follows no loss, and is of a task that is not exiting.
 */
static __always_inline void perfnet_writer_put(struct perf_event *event,
					       struct perf_sample_data *data, struct pt_regs *regs,
					       struct perfnet_writer *writer, u64 time,
					       const struct perf_raw_frag *raw,
					       const struct perfnet_writer_chain *chain,
					       unsigned int depth, bool plain)
{
	struct perfnet_writer_ring *ring = writer->ring;
	size_t nr_words = perfnet_writer_raw_words(raw);
	bool alone = !plain && (depth || writer->backward);
	bool follows_loss = !plain && local_read(&ring->lost);
	const u64 *words = raw->data;
	struct perfnet_writer_parts now;
	u64 size, *to;
	u16 what;

	now.rest_word = perfnet_writer_rest(time, raw);
	now.ids_word = !plain && current->flags & PF_EXITING ? perfnet_writer_dying_ids() :
		       perfnet_writer_pair(current->pid, current->tgid);
	now.task.raw_head = words[0];
	now.ip = instruction_pointer(regs);
	now.period = perfnet_perf_period(data);

	what = alone ? PERFNET_COMPACT_ALONE | PERFNET_COMPACT_PARTS :
		       perfnet_writer_changes(&writer->last, &now);
	size = sizeof(struct perfnet_compact) + nr_words * sizeof(u64);
	if (plain && raw->size != writer->short_raw_size) {
		writer->short_raw_size = raw->size;
		writer->short_size = size;
		writer->short_header = perfnet_writer_header(0, writer->index, size);
	}
	if (what)
		size += perfnet_writer_parts_size(what);
	if (chain)
		size += (1 + chain->nr + chain->nr_regs + chain->stack_words) * sizeof(u64);

	to = perfnet_writer_reserve(writer,
				    size + follows_loss * sizeof(struct perfnet_compact_lost), plain);
	if (unlikely(!to)) {
		local_inc(&ring->lost);
		local64_inc(&writer->lost);
		goto out;
	}

	if (follows_loss)
		to = perfnet_writer_put_lost(to, writer, time, now.ids_word);
	*to++ = perfnet_writer_header(time, writer->index | what, size);
	if (what) {
		to = perfnet_writer_put_parts(to, what, &now, regs);
		if (!alone)
			writer->last = now;
	}
	if (chain) {
		*to++ = chain->nr;
		to = perfnet_writer_copy(to, chain->ips, chain->nr);
		to = perfnet_writer_copy(to, chain->regs, chain->nr_regs);
		to = perfnet_writer_copy(to, chain->stack, chain->stack_words);
	}
	perfnet_writer_copy(to, words + 1, nr_words);
out:
	perfnet_writer_finish(event, ring, depth, !plain && writer->backward);
}

/*
 * The kernel's unwinders are not exported, and differ with each release. So perf makes the
 * chain, as a sample of an event that has no ring. That event belongs to no task, and
 * cannot know that perf gives the events of another task only the kernel's half.
 */
static noinline notrace void perfnet_writer_get_chain(const struct perfnet_writer *writer,
						      struct perf_event *event,
						      struct pt_regs *regs,
						      struct perfnet_writer_chain *chain)
{
	struct perf_regs user;
	u64 i;

	chain->nr = perfnet_perf_make_chain(writer->chain_event, regs, &chain->ips, &user);
	if (perfnet_perf_is_for_another_task(event)) {
		for (i = 0; i < chain->nr && chain->ips[i] != PERF_CONTEXT_USER; i++)
			;
		chain->nr = i;
	}

	chain->nr_regs = 0;
	chain->stack_words = 0;
	if (writer->has_user_regs) {
		chain->regs[chain->nr_regs++] = user.abi;
		if (user.abi)
			chain->regs[chain->nr_regs++] = perfnet_link_register(user.regs);
	}
}

/* For an event that unwinds. Returns whether @room has the head of a chain to learn from. */
static __always_inline bool perfnet_writer_get_kernel_half(const struct perfnet_writer *writer,
							   struct perf_event *event,
							   struct pt_regs *regs, u64 *room,
							   struct perfnet_writer_chain *chain)
{
	int nr = perfnet_kernel_steps_follow(regs, room, writer->most_steps);

	if (nr > 0) {
		chain->ips = room;
		chain->nr = nr;
		return false;
	}

	perfnet_writer_get_chain(writer, event, regs, chain);
	if (!nr || chain->nr < PERFNET_KERNEL_STEPS_HEAD)
		return false;
	perfnet_writer_copy(room, chain->ips, PERFNET_KERNEL_STEPS_HEAD);
	return true;
}

/* Tracepoints pad their data as perf wants it, but user_events does not. */
static __always_inline bool perfnet_writer_takes(const struct perf_raw_frag *raw)
{
	return raw->size - (RAW_HEAD + RAW_TAIL) < SZ_32K && raw->size % sizeof(u64) == RAW_TAIL;
}

/* Whether the sample is for perf's writer. If not, *@time may have moved on. */
static __always_inline bool perfnet_writer_passes_on(struct perfnet_writer *writer,
						     const struct perf_raw_frag *raw, u64 *time)
{
	return !perfnet_writer_takes(raw) || perfnet_may_sample_guest() ||
	       (perfnet_writer_is_behind(writer) && !perfnet_writer_catch_up(writer, time));
}

static noinline notrace void perfnet_writer_write_any(struct perf_event *event,
						      struct perf_sample_data *data,
						      struct pt_regs *regs,
						      struct perfnet_writer *writer, u64 time)
{
	const struct perf_raw_frag *raw = perfnet_perf_raw(data);
	struct perfnet_writer_chain chain;

	if (perfnet_writer_passes_on(writer, raw, &time)) {
		writer->perfs(event, data, regs);
		return;
	}

	if (writer->chain_event)
		perfnet_writer_get_chain(writer, event, regs, &chain);
	perfnet_writer_put(event, data, regs, writer, time, raw,
			   writer->chain_event ? &chain : NULL,
			   perfnet_nested_enter(&writer->ring->nested), false);
}

static noinline notrace void perfnet_writer_write_plain(struct perf_event *event,
							struct perf_sample_data *data,
							struct pt_regs *regs,
							struct perfnet_writer *writer, u64 time)
{
	perfnet_writer_put(event, data, regs, writer, time, perfnet_perf_raw(data), NULL, 0, true);
}

/* Whether a record of the sample would have no parts. */
static __always_inline bool perfnet_writer_is_short(const struct perfnet_writer *writer,
						    struct perf_sample_data *data,
						    struct pt_regs *regs, u64 time)
{
	const struct perfnet_writer_parts *last = &writer->last;
	const struct perf_raw_frag *raw = perfnet_perf_raw(data);

	return *(const u64 *)raw->data == last->task.raw_head &&
	       raw->size == writer->short_raw_size &&
	       perfnet_writer_pair(current->pid, current->tgid) == last->ids_word &&
	       instruction_pointer(regs) == last->ip && perfnet_perf_period(data) == last->period &&
	       perfnet_writer_rest(time, raw) == last->rest_word;
}

/*
 * A flood is mostly of plain samples, and many of those are short. Each of the three
 * kinds has its own code, so that it pays for none of the others' work or registers.
 */
notrace void perfnet_writer_write(struct perf_event *event, struct perf_sample_data *data,
				  struct pt_regs *regs, struct perfnet_writer *writer)
{
	u64 time = perfnet_writer_time(writer), *to = NULL;
	const struct perf_raw_frag *raw = perfnet_perf_raw(data);
	struct perfnet_writer_ring *ring = writer->ring;

	lockdep_assert_preemption_disabled();
	lockdep_assert_once(ring->cpu == raw_smp_processor_id());

	/* An inner writer that comes after this look at the ring has left before we go on. */
	if (unlikely(READ_ONCE(ring->nested.nest) || local_read(&ring->lost) ||
		     current->flags & PF_EXITING || perfnet_may_sample_guest() ||
		     perfnet_writer_is_behind(writer) ||
		     (raw->size != READ_ONCE(writer->short_raw_size) &&
		      !(writer->is_plain && perfnet_writer_takes(raw))))) {
		perfnet_writer_write_any(event, data, regs, writer, time);
		return;
	}

	perfnet_nested_enter_outermost(&ring->nested);
	if (likely(perfnet_writer_is_short(writer, data, regs, time)))
		to = perfnet_nested_reserve(&ring->nested, writer->short_size);
	if (unlikely(!to)) {
		perfnet_writer_write_plain(event, data, regs, writer, time);
		return;
	}

	*to = writer->short_header | perfnet_writer_header(time, 0, 0);
	perfnet_writer_copy(to + 1, raw->data + RAW_HEAD, writer->short_size / sizeof(u64) - 1);
	perfnet_writer_finish(event, ring, 0, false);
}

/* Dumps leave a quarter of a ring to the samples that need none. */
static __always_inline u64 perfnet_writer_spare(const struct perfnet_writer *writer)
{
	const struct perfnet_nested_ring *ring = &writer->ring->nested;
	unsigned long quarter = ring->mask / 4, fill;

	if (writer->backward)
		return quarter;
	fill = READ_ONCE(ring->reserved) - READ_ONCE(*PERFNET_TAIL(&ring->control));
	return 3 * quarter - min(fill, 3 * quarter);
}

notrace void perfnet_writer_unwind(struct perf_event *event, struct perf_sample_data *data,
				   struct pt_regs *regs, struct perfnet_writer *writer)
{
	static u64 zeros[2];
	static const struct perf_raw_frag no_raw = { .data = zeros, .size = RAW_HEAD + RAW_TAIL };
	const struct perf_raw_frag *raw = writer->has_raw ? perfnet_perf_raw(data) : &no_raw;
	u64 room[PERFNET_KERNEL_STEPS_MOST] __uninitialized;
	struct perfnet_writer_chain chain = {};
	u64 time = perfnet_writer_time(writer);
	const struct perfnet_stack *stack;
	struct perfnet_unwind_order order;
	bool learns;

	lockdep_assert_preemption_disabled();
	if (perfnet_writer_passes_on(writer, raw, &time)) {
		writer->perfs(event, data, regs);
		return;
	}

	order = (struct perfnet_unwind_order) {
		.regs = perfnet_perf_is_for_another_task(event) ? NULL : regs,
		.time = time + writer->early,
		.depth = writer->unwind_depth,
		.most = SZ_32K - min_t(u32, raw->size, SZ_16K),
		.spare = perfnet_writer_spare(writer),
	};
	stack = perfnet_unwind_begin(writer->unwinder, &order);

	/* A sample of the unwinder's page fault would overwrite perf's buffer, so this is last. */
	learns = !user_mode(regs) &&
		 perfnet_writer_get_kernel_half(writer, event, regs, room, &chain);
	chain.stack = (const u64 *)stack;
	chain.stack_words = stack->size / sizeof(u64);
	perfnet_writer_put(event, data, regs, writer, time, raw, &chain,
			   perfnet_nested_enter(&writer->ring->nested), false);
	perfnet_unwind_end(writer->unwinder);
	if (learns)
		perfnet_kernel_steps_learn(regs, room);
}

void perfnet_writer_init(struct perfnet_writer *writer, const struct perfnet_event *owner,
			 struct file *file, struct perfnet_ring *ring,
			 struct perfnet_unwinder_cpu *unwinder)
{
	writer->perfs = perfnet_perf_handler(file);
	if (!ring)
		return;

	writer->ring = ring->os->compact;
	writer->perfs_head = PERFNET_HEAD(ring->beside->control);
	writer->clock = owner->attr.use_clockid ? perfnet_perf_clock(file) : NULL;
	writer->chain_event = owner->chain_event;
	writer->unwinder = unwinder;
	writer->unwind_depth = owner->unwind_depth;
	if (unwinder)
		writer->most_steps = min_t(u16, perfnet_perf_kernel_depth(owner->chain_event),
					   PERFNET_KERNEL_STEPS_MOST);
	writer->index = owner->index;
	writer->only_copies = !unwinder;
	writer->has_raw = owner->attr.sample_type & PERF_SAMPLE_RAW;
	writer->short_raw_size = U32_MAX;
	writer->backward = perfnet_ring_is_backward(ring);
	writer->early = !writer->backward;
	writer->has_user_regs = owner->attr.sample_type & PERF_SAMPLE_REGS_USER;
	writer->is_plain = !writer->backward && !writer->chain_event;
}

static bool perfnet_writer_clock_is_fine(struct perfnet_recording *rec)
{
	int i;

	for (i = 0; i < CLOCK_TRIES; i++) {
		u64 before = perfnet_os_recording_time(rec, false);

		ndelay(CLOCK_STEP_NS);
		if (perfnet_os_recording_time(rec, false) == before)
			return false;
	}
	return true;
}

/* A clock that waits for a late tick is fine after it. */
int perfnet_writer_check_clock(struct perfnet_request *req)
{
	int ticks = 0;

	while (!perfnet_writer_clock_is_fine(req->rec)) {
		if (++ticks == CLOCK_TICKS)
			return perfnet_refuse(req, -ETIME,
					      "the target's clock is too coarse to order two rings");
		schedule_timeout_idle(1);
	}
	return 0;
}
