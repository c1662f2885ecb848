/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A handler may not take the mmap lock, so it finds the file at an address in an index: a
 * copy of the process's executable maps, under RCU. A handler that lacks an index, or doubts
 * it, asks for a new one, and an ordinary task makes that a moment later.
 *
 * So an index can be out of date. Each stack says how old its index was, and the host, which
 * has the records of all maps, cuts the stack where a map is younger than that.
 */
#ifndef PERFNET_UNWIND_INDEX_H
#define PERFNET_UNWIND_INDEX_H

#include <linux/irq_work.h>
#include <linux/mm_types.h>

#include "unwind/code.h"

struct perfnet_index_map {
	unsigned long start, end;
	u64 bias;			/* an address less its offset in the file */
	struct perfnet_code *code;
};

/* If none of these has changed, the process has probably mapped no code. */
struct perfnet_index_signs {
	unsigned long exec_vm, data_vm;
	unsigned int mmap_changes;
};

struct perfnet_index {
	struct hlist_node node;
	struct mm_struct *mm;		/* grabbed, so that no other has its address */
	u64 serial;			/* changes when the maps do */

	/* These two move on when the maps prove to be the same. */
	u64 time;			/* the maps were read no earlier */
	struct perfnet_index_signs signs;

	struct rcu_head rcu;
	bool is_partial;		/* the process has more maps than an index takes */
	u32 nr_maps;
	struct perfnet_index_map maps[];
};

#define PERFNET_INDEX_REQUESTS	256

struct perfnet_indexer {
	DECLARE_HASHTABLE(by_mm, 9);	/* only the alarm changes it */
	const unsigned int *mmap_changes;

	/* Pids, each in the slot of its low bits. One that is overwritten is asked for again. */
	u32 requests[PERFNET_INDEX_REQUESTS];
	unsigned long has_requests;
	struct irq_work wakeup;
	struct perfnet_alarm *alarm;
	u64 rests_until;

	/* The rest is the alarm's. */
	struct perfnet_codes *codes;
	struct perfnet_recording *rec;
	struct perfnet_seen_map *seen;
	u64 serial, swept_at, charged;
};

int perfnet_indexer_init(struct perfnet_indexer *indexer, struct perfnet_codes *codes,
			 struct perfnet_request *req);

/* No handler may be left. This also follows a failure of the above. */
void perfnet_indexer_clear(struct perfnet_indexer *indexer);

/* The rest is for a handler, under RCU. */

/* Has the current process indexed, and the host asked for the tables that it needs. */
void perfnet_indexer_ask(struct perfnet_indexer *indexer);

static __always_inline struct perfnet_index *perfnet_index_find(struct perfnet_indexer *indexer,
								const struct mm_struct *mm)
{
	struct perfnet_index *index;

	hash_for_each_possible_rcu(indexer->by_mm, index, node, (unsigned long)mm) {
		if (index->mm == mm)
			break;
	}
	return index;
}

/* A change in the amount of data may be a JIT's new code, but is too common to ask about. */
static __always_inline bool perfnet_index_is_doubtful(const struct perfnet_indexer *indexer,
						      const struct perfnet_index *index)
{
	return READ_ONCE(index->signs.exec_vm) != READ_ONCE(index->mm->exec_vm) ||
	       READ_ONCE(index->signs.mmap_changes) != READ_ONCE(*indexer->mmap_changes);
}

static inline bool perfnet_index_has_all_code(const struct perfnet_indexer *indexer,
					      const struct perfnet_index *index)
{
	return !index->is_partial && !perfnet_index_is_doubtful(indexer, index) &&
	       READ_ONCE(index->signs.data_vm) == READ_ONCE(index->mm->data_vm);
}

static __always_inline const struct perfnet_index_map *
perfnet_index_map_at(const struct perfnet_index *index, u64 address)
{
	u32 low = 0, high = index->nr_maps;

	while (low < high) {
		u32 middle = (low + high) / 2;
		const struct perfnet_index_map *map = &index->maps[middle];

		if (address >= map->end)
			low = middle + 1;
		else if (address < map->start)
			high = middle;
		else
			return map;
	}
	return NULL;
}

#endif
