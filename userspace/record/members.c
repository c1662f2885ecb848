// SPDX-License-Identifier: GPL-2.0
#include "record/members.h"

#define MOST_STRANGERS	65536

struct members {
	GHashTable *pids;
	bool children;
	GQueue strangers;
};

struct members *members_new(bool children)
{
	struct members *members = g_new0(struct members, 1);

	members->pids = g_hash_table_new(NULL, NULL);
	members->children = children;
	return members;
}

void members_free(struct members *members)
{
	if (!members)
		return;

	g_queue_clear_full(&members->strangers, g_free);
	g_hash_table_unref(members->pids);
	g_free(members);
}

void members_admit(struct members *members, u32 pid)
{
	g_hash_table_add(members->pids, GUINT_TO_POINTER(pid));
}

void members_remove(struct members *members, u32 pid)
{
	g_hash_table_remove(members->pids, GUINT_TO_POINTER(pid));
}

static bool has(const struct members *members, u32 pid)
{
	return g_hash_table_contains(members->pids, GUINT_TO_POINTER(pid));
}

bool members_claim(struct members *members, const struct note *note)
{
	if (!members || has(members, note_is_switch(note) ? note->trailer.pid : note->fork.pid))
		return true;
	if (note->header.type != PERF_RECORD_FORK || note->walked || !members->children ||
	    !has(members, note->fork.ppid))
		return false;

	members_admit(members, note->fork.pid);
	return true;
}

void members_keep_stranger(struct members *members, struct note *note)
{
	g_queue_push_tail(&members->strangers, note);
	if (members->strangers.length > MOST_STRANGERS)
		g_free(g_queue_pop_head(&members->strangers));
}

void members_review(struct members *members, u64 limit,
		    void (*accept)(void *data, struct note *note), void *data)
{
	GQueue *strangers = &members->strangers;
	guint left, known;

	/* A new member can be the parent of a stranger that was passed over. */
	do {
		known = g_hash_table_size(members->pids);
		for (left = strangers->length; left; left--) {
			struct note *note = g_queue_pop_head(strangers);

			if (members_claim(members, note))
				accept(data, note);
			else
				g_queue_push_tail(strangers, note);
		}
	} while (g_hash_table_size(members->pids) > known);

	for (left = strangers->length; left; left--) {
		struct note *note = g_queue_pop_head(strangers);

		if (note->trailer.time <= limit)
			g_free(note);
		else
			g_queue_push_tail(strangers, note);
	}
}
