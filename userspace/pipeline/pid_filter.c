// SPDX-License-Identifier: GPL-2.0
#include "pipeline/pid_filter.h"

#define MOST_HELD	65536

struct pid_filter {
	GHashTable *pids;
	bool inherit;
	GQueue held;
};

struct pid_filter *pid_filter_new(bool inherit)
{
	struct pid_filter *filter = g_new0(struct pid_filter, 1);

	filter->pids = g_hash_table_new(NULL, NULL);
	filter->inherit = inherit;
	return filter;
}

void pid_filter_free(struct pid_filter *filter)
{
	if (!filter)
		return;

	g_queue_clear_full(&filter->held, g_free);
	g_hash_table_unref(filter->pids);
	g_free(filter);
}

void pid_filter_add(struct pid_filter *filter, u32 pid)
{
	if (filter)
		g_hash_table_add(filter->pids, GUINT_TO_POINTER(pid));
}

void pid_filter_remove(struct pid_filter *filter, u32 pid)
{
	if (filter)
		g_hash_table_remove(filter->pids, GUINT_TO_POINTER(pid));
}

static bool is_followed(const struct pid_filter *filter, u32 pid)
{
	return g_hash_table_contains(filter->pids, GUINT_TO_POINTER(pid));
}

bool pid_filter_passes(struct pid_filter *filter, const struct record_copy *copy)
{
	if (!filter ||
	    is_followed(filter, copy_is_switch(copy) ? copy->trailer.pid : copy->fork.pid))
		return true;
	if (copy->header.type != PERF_RECORD_FORK || copy->walked || !filter->inherit ||
	    !is_followed(filter, copy->fork.ppid))
		return false;

	pid_filter_add(filter, copy->fork.pid);
	return true;
}

void pid_filter_hold(struct pid_filter *filter, struct record_copy *copy)
{
	g_queue_push_tail(&filter->held, copy);
	if (filter->held.length > MOST_HELD)
		g_free(g_queue_pop_head(&filter->held));
}

void pid_filter_review(struct pid_filter *filter, u64 limit,
		       void (*accept)(void *data, struct record_copy *copy), void *data)
{
	GQueue *held = &filter->held;
	guint left, known;

	/* A newly followed process can be the parent of one that was passed over. */
	do {
		known = g_hash_table_size(filter->pids);
		for (left = held->length; left; left--) {
			struct record_copy *copy = g_queue_pop_head(held);

			if (pid_filter_passes(filter, copy))
				accept(data, copy);
			else
				g_queue_push_tail(held, copy);
		}
	} while (g_hash_table_size(filter->pids) > known);

	for (left = held->length; left; left--) {
		struct record_copy *copy = g_queue_pop_head(held);

		if (copy->trailer.time <= limit)
			g_free(copy);
		else
			g_queue_push_tail(held, copy);
	}
}
