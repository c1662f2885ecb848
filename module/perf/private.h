/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every use of perf's private fields. The kernel promises nothing about them,
 * so this is the file to check against each new release. No other file looks
 * inside a struct perf_event, and "make lint" holds the module to that.
 *
 * Each @file is one that perf_event_open returned.
 */
#ifndef PERFNET_PERF_PRIVATE_H
#define PERFNET_PERF_PRIVATE_H

#include <linux/fs.h>
#include <linux/perf_event.h>
#include <linux/sched/task_stack.h>

#include "compat/compat.h"

static inline struct perf_event *perfnet_perf_event(const struct file *file)
{
	return file->private_data;
}

/* Gives the event the id @wanted, unless that is 0, and returns the id that it has. */
static inline u64 perfnet_perf_set_id(struct file *file, u64 wanted)
{
	struct perf_event *event = perfnet_perf_event(file);

	if (wanted)
		event->id = wanted;
	return event->id;
}

/* Unlike a read of the counts, this interrupts no CPU. */
static inline u64 perfnet_perf_lost(struct file *file)
{
	return perfnet_lost_samples(perfnet_perf_event(file));
}

/* How many of the kernel's frames a chain of the event can have. */
static inline u16 perfnet_perf_kernel_depth(struct file *file)
{
	const struct perf_event_attr *attr = &perfnet_perf_event(file)->attr;

	return attr->exclude_callchain_kernel ? 0 : attr->sample_max_stack;
}

/* The queue that poll() would sleep on. */
static inline wait_queue_head_t *perfnet_perf_waitq(struct file *file)
{
	return &perfnet_perf_event(file)->waitq;
}

/* perf reads this field for each sample, and has no ioctl that changes it. */
static inline void perfnet_perf_set_wakeup_events(struct file *file, u32 every)
{
	WRITE_ONCE(perfnet_perf_event(file)->attr.wakeup_events, every);
}

static inline perf_overflow_handler_t perfnet_perf_handler(struct file *file)
{
	return perfnet_perf_event(file)->overflow_handler;
}

static inline bool perfnet_perf_has_handler(const struct perf_event *event,
					    perf_overflow_handler_t handler)
{
	/* Pairs with the release in perfnet_perf_set_handler(). */
	return smp_load_acquire(&event->overflow_handler) == handler;
}

static __always_inline struct perf_event *perfnet_perf_original(const struct perf_event *event)
{
	return READ_ONCE(event->parent) ?: (struct perf_event *)event;
}

/* A fork copies the handler and its context in two steps, so only the original's are a pair. */
static __always_inline void *perfnet_perf_handler_context(const struct perf_event *event)
{
	return READ_ONCE(perfnet_perf_original(event)->overflow_handler_context);
}

static inline void perfnet_perf_set_handler(struct file *file, perf_overflow_handler_t handler,
					    void *context)
{
	struct perf_event *event = perfnet_perf_event(file);

	/* The handler reads what the context points to, by an address dependency. */
	smp_store_release(&event->overflow_handler_context, context);
	/* Another CPU may call the handler as soon as it is visible, and needs the context. */
	smp_store_release(&event->overflow_handler, handler);
}

/*
 * Gives an event's copies the handler that the event has. A fork takes the handler
 * and lists its copy under child_mutex, so a copy that is not listed yet gets it too.
 */
static inline void perfnet_perf_set_handler_of_copies(struct file *file)
{
	struct perf_event *event = perfnet_perf_event(file), *child;

	mutex_lock(&event->child_mutex);
	list_for_each_entry(child, &event->child_list, child_list)
		WRITE_ONCE(child->overflow_handler, event->overflow_handler);
	mutex_unlock(&event->child_mutex);
}

/* What the module's writer needs of a sample and its event. */

static __always_inline const struct perf_raw_frag *perfnet_perf_raw(struct perf_sample_data *data)
{
	return &data->raw->frag;
}

static __always_inline u64 perfnet_perf_period(const struct perf_sample_data *data)
{
	return data->period;
}

static inline u64 (*perfnet_perf_clock(struct file *file))(void)
{
	return perfnet_perf_event(file)->clock;
}

static __always_inline bool perfnet_perf_wakes_at_once(const struct perf_event *event)
{
	return READ_ONCE(event->attr.wakeup_events);
}

/* The scheduler's tracepoints also fire for the events of the task that they name. */
static inline bool perfnet_perf_is_for_another_task(const struct perf_event *event)
{
	const struct task_struct *task = READ_ONCE(event->ctx->task);

	return task && task != current;
}

/*
 * Has perf prepare a sample of an event with no ring, and returns the length of its chain.
 * *@ips is in this CPU's buffer for the present context, where perf's writer reads it too.
 */
static inline u64 perfnet_perf_make_chain(struct file *file, struct pt_regs *regs,
					  const u64 **ips, struct perf_regs *user)
{
	struct perf_event *event = perfnet_perf_event(file);
	struct perf_sample_data data __uninitialized;

	perf_sample_data_init(&data, 0, 0);
	data.regs_user = (struct perf_regs) {};
	event->overflow_handler(event, &data, regs);
	*ips = data.callchain->ip;
	*user = data.regs_user;
	return READ_ONCE(data.callchain->nr);
}

/*
 * Makes a software event of this CPU count, and sample @size bytes of raw data.
 * Interrupts must be off, so that the event stays active once it is seen to be.
 */
static inline void perfnet_perf_emit(struct file *file, void *bytes, u32 size)
{
	struct perf_raw_record raw = { .frag = { .data = bytes, .size = size } };
	struct perf_event *event = perfnet_perf_event(file);
	struct perf_sample_data data __uninitialized;

	if (READ_ONCE(event->state) != PERF_EVENT_STATE_ACTIVE)
		return;

	local64_inc(&event->count);
	perf_sample_data_init(&data, 0, 1);
	perfnet_save_raw_data(&data, event, &raw);
	READ_ONCE(event->overflow_handler)(event, &data, task_pt_regs(current));
}

/* Writes a sample of an event that has a ring, even if it is disabled. Interrupts must be off. */
static inline void perfnet_perf_write_empty_sample(void *file)
{
	struct perf_event *event = perfnet_perf_event(file);
	struct perf_sample_data data __uninitialized;
	struct pt_regs regs = {};

	perf_sample_data_init(&data, 0, 0);
	event->overflow_handler(event, &data, &regs);
}

/* A task has one context since Linux 6.2, and an array of them before. Under RCU. */
static inline struct perf_event_context *perfnet_perf_context(struct task_struct *task, int i)
{
	struct perf_event_context __rcu **contexts = (void *)&task->perf_event_ctxp;

	return rcu_dereference(contexts[i]);
}

#define PERFNET_PERF_CONTEXTS	(sizeof_field(struct task_struct, perf_event_ctxp) / sizeof(void *))

typedef bool (*perfnet_match_fn)(const struct perf_event *event, const void *key);

/* How many of @task's events are, or are copies of, one that @matches. */
static inline unsigned int perfnet_perf_count_events(struct task_struct *task,
						     perfnet_match_fn matches, const void *key)
{
	struct perf_event *event;
	unsigned int count = 0;
	int i;

	rcu_read_lock();
	for (i = 0; i < PERFNET_PERF_CONTEXTS; i++) {
		struct perf_event_context *context = perfnet_perf_context(task, i);

		if (!context)
			continue;
		list_for_each_entry_rcu(event, &context->event_list, event_entry)
			count += matches(perfnet_perf_original(event), key);
	}
	rcu_read_unlock();
	return count;
}

static inline bool perfnet_perf_has_id(const struct perf_event *event, const void *id)
{
	return event->id == *(const u64 *)id;
}

/*
 * Whether @task has the event with @id, or has inherited it. The event's own
 * list of children cannot tell: perf swaps equal contexts between a parent and
 * its child as they run, so that list can name one of the two twice.
 */
static inline bool perfnet_perf_task_has_event(struct task_struct *task, u64 id)
{
	return perfnet_perf_count_events(task, perfnet_perf_has_id, &id);
}

/* With what a slab wastes, and a part of the task's context. */
#define PERFNET_PERF_COPY_BYTES	(sizeof(struct perf_event) * 5 / 4)

/* Each inherited copy holds a reference to its original, and so does the file. */
static inline unsigned long perfnet_perf_nr_copies(struct file *file)
{
	return atomic_long_read(&perfnet_perf_event(file)->refcount) - 1;
}

/*
 * Keeps @task's next children from inheriting the events that match. perf has no
 * call for that. It changes other bits of that word only under the context's lock.
 * An original that samples its count is left alone: that would take in its children's.
 */
static inline void perfnet_perf_stop_inheriting(struct task_struct *task, perfnet_match_fn matches,
						const void *key)
{
	struct perf_event *event;
	unsigned long flags;
	int i;

	rcu_read_lock();
	for (i = 0; i < PERFNET_PERF_CONTEXTS; i++) {
		struct perf_event_context *context = perfnet_perf_context(task, i);

		if (!context)
			continue;
		raw_spin_lock_irqsave(&context->lock, flags);
		list_for_each_entry(event, &context->event_list, event_entry) {
			if (matches(perfnet_perf_original(event), key) &&
			    (event->parent || !(event->attr.sample_type & PERF_SAMPLE_READ)))
				event->attr.inherit = 0;
		}
		raw_spin_unlock_irqrestore(&context->lock, flags);
	}
	rcu_read_unlock();
}

/*
 * A fork reads an event's state before the child's copy joins the list that
 * ENABLE and DISABLE go through. So a child can miss one, with all that it forks.
 * The forking task holds its context's mutex from that read until the copy is
 * listed, and listing takes child_mutex. Under child_mutex, such a fork thus
 * shows either as a locked context or as a copy in the other state.
 */
static inline bool perfnet_perf_may_have_stray_child(struct file *file, bool enabled)
{
	struct perf_event *event = perfnet_perf_event(file);
	struct perf_event *child;
	bool found;

	mutex_lock(&event->child_mutex);
	found = mutex_is_locked(&event->ctx->mutex);
	list_for_each_entry(child, &event->child_list, child_list) {
		enum perf_event_state state = READ_ONCE(child->state);

		found |= enabled ? state == PERF_EVENT_STATE_OFF : state > PERF_EVENT_STATE_OFF;
		found |= mutex_is_locked(&child->ctx->mutex);
	}
	mutex_unlock(&event->child_mutex);
	return found;
}

typedef void (*perfnet_task_fn)(struct task_struct *task, void *data);

static inline bool perfnet_perf_visit_task(struct perf_event *event, perfnet_task_fn visit,
					   void *data)
{
	struct perf_event_context *context = READ_ONCE(event->ctx);
	struct task_struct *task = context ? READ_ONCE(context->task) : NULL;

	/* perf leaves -1 there when the task has exited. */
	if (IS_ERR_OR_NULL(task))
		return false;
	visit(task, data);
	return true;
}

/* Calls @visit, under RCU, for each live task that has or inherited the event. False if none. */
static inline bool perfnet_perf_visit_tasks(struct file *file, perfnet_task_fn visit, void *data)
{
	struct perf_event *event = perfnet_perf_event(file);
	struct perf_event *child;
	bool any;

	mutex_lock(&event->child_mutex);
	rcu_read_lock();
	any = perfnet_perf_visit_task(event, visit, data);
	list_for_each_entry(child, &event->child_list, child_list)
		any |= perfnet_perf_visit_task(child, visit, data);
	rcu_read_unlock();
	mutex_unlock(&event->child_mutex);
	return any;
}

#endif
