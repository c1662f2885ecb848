// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>

#include "perf/overflow.h"
#include "perf/private.h"
#include "perf/writer.h"

struct perfnet_stages {
	struct perfnet_writer writer;
	bool filters;
	const struct perfnet_task_filter *filter;	/* or NULL */
	pid_t sender;				/* the thread to drop, or -1 */
	void *tag;
};

/*
 * Only this task can set its own exit_state, and until then its leader stays. A name that is
 * being changed may be read in part, which costs or adds one sample at that moment.
 */
static notrace bool perfnet_task_is_chosen(const struct perfnet_task_filter *filter)
{
	u32 i;

	/* overlayfs swaps the other credentials for its own while it works. */
	if (!filter->nr_names)
		return uid_eq(current_real_cred()->euid, filter->uid);

	for (i = 0; i < filter->nr_names; i++) {
		if (!strncmp(current->group_leader->comm, filter->names[i], PERFNET_NAME_SIZE - 1))
			return true;
	}
	return false;
}

static __always_inline void perfnet_stages_write(struct perf_event *event,
						 struct perf_sample_data *data,
						 struct pt_regs *regs,
						 struct perfnet_stages *stages)
{
	if (stages->writer.only_copies)
		perfnet_writer_write(event, data, regs, &stages->writer);
	else if (stages->writer.unwinder)
		perfnet_writer_unwind(event, data, regs, &stages->writer);
	else
		stages->writer.perfs(event, data, regs);
}

/* Within the handler, this would make it save six registers for every sample of any event. */
static noinline notrace void perfnet_stages_write_if_chosen(struct perf_event *event,
							    struct perf_sample_data *data,
							    struct pt_regs *regs,
							    struct perfnet_stages *stages)
{
	if (!READ_ONCE(current->exit_state) && current->pid && current->pid != stages->sender &&
	    perfnet_task_is_chosen(stages->filter))
		perfnet_stages_write(event, data, regs, stages);
}

static __always_inline bool perfnet_stages_take_task(const struct perfnet_stages *stages)
{
	const struct perfnet_task_filter *filter = stages->filter;

	if (!filter)
		return current->pid != stages->sender;

	/* A dead task still runs for a moment, with no pid left to report. */
	return test_bit(perfnet_task_filter_pid(filter, current), filter->pids) &&
	       !READ_ONCE(current->exit_state);
}

static notrace void perfnet_overflow_handler(struct perf_event *event,
					     struct perf_sample_data *data, struct pt_regs *regs)
{
	struct perfnet_stages *stages = perfnet_perf_handler_context(event);

	/* perf reads the handler with no acquire, so an event that fires early may lack these. */
	if (unlikely(!stages))
		return;
	if (stages->filters && stages->filter && !stages->filter->pids)
		perfnet_stages_write_if_chosen(event, data, regs, stages);
	else if (!stages->filters || perfnet_stages_take_task(stages))
		perfnet_stages_write(event, data, regs, stages);
}

struct perfnet_stages *perfnet_stages_new(const struct perfnet_event *owner, struct file *file,
					  const struct perfnet_task_filter *filter,
					  struct perfnet_ring *ring,
					  struct perfnet_unwinder_cpu *unwinder)
{
	/* A multiple of the cache line's size is aligned to it, so CPUs share none. */
	struct perfnet_stages *stages = perfnet_zalloc(roundup_pow_of_two(sizeof(*stages)));

	if (!stages)
		return NULL;

	perfnet_writer_init(&stages->writer, owner, file, ring, unwinder);
	stages->filters = owner->flags & (PERFNET_OPEN_FOLLOW | PERFNET_OPEN_NOT_SENDER);
	stages->filter = filter;
	stages->sender = owner->flags & PERFNET_OPEN_NOT_SENDER ? current->pid : -1;
	return stages;
}

u64 perfnet_stages_lost(const struct perfnet_stages *stages)
{
	return local64_read(&stages->writer.lost);
}

void perfnet_overflow_install(struct file *file, struct perfnet_stages *stages)
{
	perfnet_perf_set_handler(file, perfnet_overflow_handler, stages);
}

/* NULL unless the event has our handler. */
static struct perfnet_stages *perfnet_overflow_stages(const struct perf_event *event)
{
	return perfnet_perf_has_handler(event, perfnet_overflow_handler) ?
	       perfnet_perf_handler_context(event) : NULL;
}

void perfnet_overflow_remove(struct file *file)
{
	struct perfnet_stages *stages = perfnet_overflow_stages(perfnet_perf_event(file));

	if (!stages)
		return;

	/* The context stays, for a call that has read our handler's address already. */
	perfnet_perf_set_handler(file, stages->writer.perfs, stages);
	perfnet_perf_set_handler_of_copies(file);
}

/* perf's own handler does not read the context, so there the tag can lie in its place. */
void perfnet_overflow_tag(struct file *file, void *tag)
{
	struct perfnet_stages *stages = perfnet_overflow_stages(perfnet_perf_event(file));

	if (stages)
		WRITE_ONCE(stages->tag, tag);
	else
		perfnet_perf_set_handler(file, perfnet_perf_handler(file), tag);
}

bool perfnet_overflow_has_tag(const struct perf_event *event, const void *tag)
{
	const struct perfnet_stages *stages = perfnet_overflow_stages(event);

	return (stages ? READ_ONCE(stages->tag) : perfnet_perf_handler_context(event)) == tag;
}
