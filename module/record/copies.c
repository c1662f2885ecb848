// SPDX-License-Identifier: GPL-2.0
#include "base/tracepoint.h"
#include "core/account.h"
#include "core/event.h"
#include "perf/overflow.h"
#include "perf/private.h"
#include "record/copies.h"
#include "record/recording.h"

#define RECOUNT_MS	1000

/* The slots of one event. A task's slots stay open until the recording ends. */
struct perfnet_originals {
	struct perfnet_originals *next;
	u32 len;
	struct file *files[];
};

/* Its address is also the tag of the recording's inherited events. */
struct perfnet_copies {
	struct perfnet_originals *originals;	/* only grows, and the probe reads it */
	struct perfnet_tracepoint_probe on_fork;

	/* An exit frees copies unseen, so this is too high until the next count. */
	atomic_long_t estimate;
	unsigned long counted_at;		/* by the probe */
	u64 charged;
	u64 recount_at;
	bool stopped, left_out;
};

static unsigned long perfnet_copies_recount(struct perfnet_copies *copies)
{
	/* Pairs with the release in perfnet_copies_count(). */
	const struct perfnet_originals *list = smp_load_acquire(&copies->originals);
	unsigned long bytes = 0;
	u32 i;

	for (; list; list = list->next) {
		for (i = 0; i < list->len; i++)
			bytes += perfnet_perf_nr_copies(list->files[i]) * PERFNET_PERF_COPY_BYTES;
	}
	atomic_long_set(&copies->estimate, bytes);
	return bytes;
}

/*
 * When the copies stop, each task that has the events can still pass them to one child,
 * and never to a second. So there must be room for twice as many as there are.
 */
static bool perfnet_copies_may_double(struct perfnet_copies *copies, unsigned long bytes)
{
	return perfnet_account_may_keep(READ_ONCE(copies->charged), 2ULL * bytes);
}

/* Within a jiffy of the last count the estimate is good enough, and a count can take long. */
static bool perfnet_copies_fit(struct perfnet_copies *copies, unsigned long added)
{
	bool fits;

	if (perfnet_copies_may_double(copies, atomic_long_add_return(added, &copies->estimate)))
		return true;
	if (READ_ONCE(copies->counted_at) == (unsigned long)perfnet_os_now_ms())
		return false;

	fits = perfnet_copies_may_double(copies, perfnet_copies_recount(copies));
	WRITE_ONCE(copies->counted_at, perfnet_os_now_ms());
	return fits;
}

static unsigned long perfnet_copies_bytes_in(struct task_struct *task,
					     const struct perfnet_copies *copies)
{
	return perfnet_perf_count_events(task, perfnet_overflow_has_tag, copies) *
	       PERFNET_PERF_COPY_BYTES;
}

/* Runs in the parent, before the child does. Unlike sched_process_fork, for io_uring's too. */
static void perfnet_copies_on_new_task(void *data, struct task_struct *child,
				       perfnet_clone_flags_t flags)
{
	struct perfnet_copies *copies = data;
	unsigned long added = perfnet_copies_bytes_in(child, copies);
	bool stopped = READ_ONCE(copies->stopped);

	if (added && (stopped || !perfnet_copies_fit(copies, added))) {
		WRITE_ONCE(copies->stopped, true);
		perfnet_perf_stop_inheriting(current, perfnet_overflow_has_tag, copies);
		perfnet_perf_stop_inheriting(child, perfnet_overflow_has_tag, copies);
	}
	if (stopped && !READ_ONCE(copies->left_out) &&
	    added < perfnet_copies_bytes_in(current, copies))
		WRITE_ONCE(copies->left_out, true);
}

/* Without tracepoints the copies are charged, but nothing can stop them. */
static struct perfnet_copies *perfnet_copies_new(void)
{
	struct perfnet_copies *copies = perfnet_zalloc(sizeof(*copies));
	int err = copies ? 0 : -ENOMEM;

	if (!err && IS_ENABLED(CONFIG_TRACEPOINTS))
		err = perfnet_tracepoint_attach(&copies->on_fork, "task_newtask",
						perfnet_copies_on_new_task, copies);
	if (!err)
		return copies;
	perfnet_free(copies);
	return ERR_PTR(err);
}

int perfnet_copies_count(struct perfnet_event *event, struct perfnet_request *req)
{
	struct perfnet_copies *copies = req->rec->os->copies;
	u32 i, nr_slots = event->nr_cpus * event->nr_tids, untagged = 0;
	struct perfnet_originals *new;

	if (!event->attr.inherit || event->tids[0] < 0)
		return 0;

	copies = copies ?: perfnet_copies_new();
	if (IS_ERR(copies))
		return PTR_ERR(copies);
	req->rec->os->copies = copies;

	for (i = 0; i < nr_slots; i++)
		untagged += event->slots[i].file && !event->slots[i].copies_counted;
	if (!untagged)
		return 0;

	new = perfnet_zalloc(struct_size(new, files, untagged));
	if (!new)
		return -ENOMEM;

	for (i = 0; i < nr_slots; i++) {
		struct perfnet_event_slot *slot = &event->slots[i];

		if (slot->file && !slot->copies_counted) {
			slot->copies_counted = true;
			perfnet_overflow_tag(slot->file, copies);
			new->files[new->len++] = slot->file;
		}
	}
	new->next = copies->originals;
	/* Pairs with the acquire in perfnet_copies_recount(). */
	smp_store_release(&copies->originals, new);
	return 0;
}

void perfnet_copies_poll(struct perfnet_copies *copies)
{
	if (!copies || perfnet_os_now_ms() < copies->recount_at)
		return;

	perfnet_account_settle(PERFNET_COST_EVENTS, &copies->charged,
			       perfnet_copies_recount(copies));
	copies->recount_at = perfnet_os_now_ms() + RECOUNT_MS;
}

bool perfnet_copies_left_out_a_task(const struct perfnet_copies *copies)
{
	return copies && READ_ONCE(copies->left_out);
}

void perfnet_copies_free(struct perfnet_copies *copies)
{
	struct perfnet_originals *list;

	if (!copies)
		return;

	perfnet_tracepoint_detach(&copies->on_fork);
	while ((list = copies->originals)) {
		copies->originals = list->next;
		perfnet_free(list);
	}
	perfnet_account_settle(PERFNET_COST_EVENTS, &copies->charged, 0);
	perfnet_free(copies);
}
