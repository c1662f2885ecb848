// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>

#include "base/task.h"
#include "compat/user_stack.h"
#include "core/account.h"
#include "core/recording.h"
#include "unwind/index.h"

#define MOST_MAPS	2048

/* So many are looked at under one hold of the mmap lock. */
#define VMAS_AT_ONCE	128

/* An index keeps an mm_struct and its top page table, even after the process has ended. */
#define MM_BYTES	(SZ_2K + 2 * PAGE_SIZE)
#define SWEEP_MS	100

/* The indexer runs for one part in so many, at most. The limit is for one that was preempted. */
#define REST_FACTOR	16
#define LONGEST_REST_MS	200

struct perfnet_seen_map {
	unsigned long start, end;
	u64 pgoff;
	struct perfnet_code *code;	/* or NULL, and then ... */
	struct perfnet_code_key key;	/* ... this says which */
};

/*
 * The process may come to wait for this lock, so the indexer neither waits for it nor is preempted
 * with it. mmap_read_trylock() would not do, since its tracepoints can sleep under PREEMPT_RT.
 */
static bool perfnet_index_lock(struct mm_struct *mm)
{
	preempt_disable();
	if (down_read_trylock(&mm->mmap_lock))
		return true;
	preempt_enable();
	return false;
}

static void perfnet_index_unlock(struct mm_struct *mm)
{
	up_read(&mm->mmap_lock);
	preempt_enable();
}

/* The fields are read directly, since a file system may wait for its server to give them. */
static void perfnet_index_see(struct vm_area_struct *vma, struct perfnet_seen_map *seen)
{
	const struct inode *inode = vma->vm_file ? file_inode(vma->vm_file) : NULL;

	*seen = (struct perfnet_seen_map) { vma->vm_start, vma->vm_end };

	/* Only a JIT maps code so that it can write to the file. */
	if (vma_is_anonymous(vma) || vma->vm_flags & VM_SHARED) {
		seen->code = &perfnet_generated_code;
	} else if (inode) {
		struct timespec64 ctime = inode_get_ctime(inode);

		seen->pgoff = (u64)vma->vm_pgoff << PAGE_SHIFT;
		seen->key = (struct perfnet_code_key) {
			inode->i_ino, i_size_read(inode), timespec64_to_ns(&ctime),
			inode->i_sb->s_dev, inode->i_generation,
		};
	} else if (!strcmp(perfnet_vma_name(vma), "[vdso]")) {
		seen->key.size = vma->vm_start <= U32_MAX ? sizeof(u32) : sizeof(u64);
	} else {
		seen->code = &perfnet_unknown_code;
	}
}

/* Returns 1 when all maps are seen, 0 if more are to come, or -EBUSY. */
static int perfnet_index_see_some(struct mm_struct *mm, unsigned long *address,
				  struct perfnet_seen_map *seen, u32 *count)
{
	VMA_ITERATOR(vmi, mm, *address);
	struct vm_area_struct *vma;
	int looks = 0;

	if (!perfnet_index_lock(mm))
		return -EBUSY;

	for_each_vma(vmi, vma) {
		/* A map that has grown since the last hold must not overlap what was seen then. */
		if (vma->vm_flags & VM_EXEC && (!*count || vma->vm_start >= seen[*count - 1].end))
			perfnet_index_see(vma, &seen[(*count)++]);
		*address = vma->vm_end;
		if (*count == MOST_MAPS || ++looks == VMAS_AT_ONCE)
			break;
	}
	perfnet_index_unlock(mm);
	return !vma || *count == MOST_MAPS;
}

static u64 perfnet_index_cost(const struct perfnet_index *index)
{
	return MM_BYTES + roundup_pow_of_two(struct_size(index, maps, index->nr_maps));
}

/* Reads the maps. NULL if they are locked, or if memory is short. */
static struct perfnet_index *perfnet_index_read(struct perfnet_indexer *indexer,
						struct mm_struct *mm)
{
	const struct perfnet_index_signs signs = {
		READ_ONCE(mm->exec_vm), READ_ONCE(mm->data_vm), READ_ONCE(*indexer->mmap_changes),
	};
	u64 time = perfnet_os_recording_time(indexer->rec, false);
	struct perfnet_seen_map *seen = indexer->seen;
	struct perfnet_index *index;
	unsigned long address = 0;
	u32 i, count = 0;
	int ret;

	while (!(ret = perfnet_index_see_some(mm, &address, seen, &count)))
		cond_resched();
	index = ret < 0 ? NULL : perfnet_zalloc(struct_size(index, maps, count));
	if (!index)
		return NULL;

	index->time = time;
	index->signs = signs;
	index->is_partial = count == MOST_MAPS;
	for (i = 0; i < count; i++, seen++) {
		struct perfnet_code *code = seen->code ?:
					    perfnet_codes_get(indexer->codes, &seen->key);

		index->is_partial |= !code;
		if (code)
			index->maps[index->nr_maps++] = (struct perfnet_index_map) {
				seen->start, seen->end, seen->start - seen->pgoff, code,
			};
	}
	return index;
}

/* A handler that still has the index runs in that address space, and so keeps the mm itself. */
static void perfnet_index_drop(struct perfnet_indexer *indexer, struct perfnet_index *index)
{
	hash_del_rcu(&index->node);
	perfnet_account_settle(PERFNET_COST_UNWINDING, &indexer->charged,
			       indexer->charged - perfnet_index_cost(index));
	mmdrop(index->mm);
	kvfree_rcu(index, rcu);
}

/* Takes over @new. Returns the index that is in force, or NULL. */
static struct perfnet_index *perfnet_index_publish(struct perfnet_indexer *indexer,
						   struct mm_struct *mm, struct perfnet_index *new)
{
	struct perfnet_index *old;

	rcu_read_lock();
	old = perfnet_index_find(indexer, mm);
	rcu_read_unlock();

	if (old && old->nr_maps == new->nr_maps && old->is_partial == new->is_partial &&
	    !memcmp(old->maps, new->maps, flex_array_size(new, maps, new->nr_maps))) {
		WRITE_ONCE(old->time, new->time);
		WRITE_ONCE(old->signs.exec_vm, new->signs.exec_vm);
		WRITE_ONCE(old->signs.data_vm, new->signs.data_vm);
		WRITE_ONCE(old->signs.mmap_changes, new->signs.mmap_changes);
		kvfree(new);
		return old;
	}

	if (perfnet_unwind_charge(PERFNET_COST_UNWINDING, &indexer->charged,
				  perfnet_index_cost(new))) {
		mmgrab(mm);
		new->mm = mm;
		new->serial = ++indexer->serial;
		hash_add_rcu(indexer->by_mm, &new->node, (unsigned long)mm);
	} else {
		kvfree(new);
		new = NULL;
	}
	if (old)
		perfnet_index_drop(indexer, old);
	return new;
}

static void perfnet_index_ask_host(struct perfnet_indexer *indexer, struct mm_struct *mm, u32 pid,
				   const struct perfnet_index_map *map)
{
	struct perfnet_code_place place = { .pid = pid };
	struct perfnet_seen_map seen;
	struct vm_area_struct *vma;

	if (!perfnet_index_lock(mm))
		return;
	vma = vma_lookup(mm, map->start);
	if (vma)
		perfnet_index_see(vma, &seen);
	if (vma && !memcmp(&seen.key, &map->code->key, sizeof(seen.key))) {
		place.file = vma->vm_file ? get_file(vma->vm_file) : NULL;
		place.start = seen.start;
		place.len = seen.end - seen.start;
		place.pgoff = seen.pgoff;
	}
	perfnet_index_unlock(mm);

	if (place.len)
		perfnet_codes_ask(indexer->codes, map->code, &place);
}

static void perfnet_index_process(struct perfnet_indexer *indexer, u32 pid)
{
	struct task_struct *task = perfnet_find_task(pid);
	struct mm_struct *mm = task ? perfnet_process_mm(task) : NULL;
	struct perfnet_index *index;
	u32 i;

	if (task)
		put_task_struct(task);
	if (!mm)
		return;

	index = perfnet_index_read(indexer, mm);
	index = index ? perfnet_index_publish(indexer, mm, index) : NULL;
	for (i = 0; index && i < index->nr_maps; i++) {
		const struct perfnet_code *code = index->maps[i].code;

		if (READ_ONCE(code->needed) && READ_ONCE(code->state) == PERFNET_CODE_NEW)
			perfnet_index_ask_host(indexer, mm, pid, &index->maps[i]);
	}
	perfnet_put_mm(mm);
}

static void perfnet_indexer_sweep(struct perfnet_indexer *indexer, bool all)
{
	struct perfnet_index *index;
	struct hlist_node *next;
	int bucket;

	hash_for_each_safe(indexer->by_mm, bucket, next, index, node) {
		if (all || !atomic_read(&index->mm->mm_users))
			perfnet_index_drop(indexer, index);
	}
}

static void perfnet_indexer_run(void *data)
{
	u64 rest_ms, began = perfnet_os_clock_ns(CLOCK_MONOTONIC);
	struct perfnet_indexer *indexer = data;
	int i;

	/* The bit is taken before the slots are read, or a request could be missed. */
	if (!test_and_clear_bit(0, &indexer->has_requests))
		return;

	if (perfnet_os_now_ms() >= indexer->swept_at + SWEEP_MS) {
		indexer->swept_at = perfnet_os_now_ms();
		perfnet_indexer_sweep(indexer, false);
	}
	for (i = 0; i < PERFNET_INDEX_REQUESTS; i++) {
		u32 pid = READ_ONCE(indexer->requests[i]);

		if (!pid)
			continue;
		perfnet_index_process(indexer, pid);
		cmpxchg(&indexer->requests[i], pid, 0);
		cond_resched();
	}

	/* It always rests a little, since waking it can cause a sample that asks again. */
	rest_ms = div_u64((perfnet_os_clock_ns(CLOCK_MONOTONIC) - began) * REST_FACTOR,
			  NSEC_PER_MSEC);
	WRITE_ONCE(indexer->rests_until,
		   perfnet_os_now_ms() + clamp_t(u64, rest_ms, 1, LONGEST_REST_MS));
	if (test_bit(0, &indexer->has_requests))
		perfnet_os_alarm_set(indexer->alarm, indexer->rests_until);
}

static void perfnet_indexer_wake(struct irq_work *work)
{
	struct perfnet_indexer *indexer = container_of(work, typeof(*indexer), wakeup);
	u64 latest = perfnet_os_now_ms() + LONGEST_REST_MS;

	/* With 32 bits, the time may be read while it is half written. */
	perfnet_os_alarm_set(indexer->alarm, min_t(u64, READ_ONCE(indexer->rests_until), latest));
}

notrace void perfnet_indexer_ask(struct perfnet_indexer *indexer)
{
	u32 pid = current->tgid, *slot = &indexer->requests[pid % PERFNET_INDEX_REQUESTS];

	if (READ_ONCE(*slot) == pid)
		return;

	WRITE_ONCE(*slot, pid);
	/* Pairs with the full barrier of test_and_clear_bit() in perfnet_indexer_run(). */
	smp_mb();
	if (!test_and_set_bit(0, &indexer->has_requests))
		irq_work_queue(&indexer->wakeup);
}

int perfnet_indexer_init(struct perfnet_indexer *indexer, struct perfnet_codes *codes,
			 struct perfnet_request *req)
{
	const size_t size = MOST_MAPS * sizeof(*indexer->seen);
	struct perfnet_alarm *alarm;
	int err;

	indexer->wakeup = IRQ_WORK_INIT_HARD(perfnet_indexer_wake);
	indexer->codes = codes;
	indexer->rec = req->rec;
	indexer->mmap_changes = &req->rec->pace.mmap_watch.changes;

	err = perfnet_account_charge(PERFNET_COST_UNWINDING, size, req);
	if (err)
		return err;
	indexer->charged = size;
	indexer->seen = perfnet_alloc(size);
	if (!indexer->seen)
		return -ENOMEM;

	alarm = perfnet_os_alarm_new(perfnet_indexer_run, indexer);
	if (!IS_ERR(alarm))
		indexer->alarm = alarm;
	return PTR_ERR_OR_ZERO(alarm);
}

void perfnet_indexer_clear(struct perfnet_indexer *indexer)
{
	irq_work_sync(&indexer->wakeup);
	if (indexer->alarm)
		perfnet_os_alarm_free(indexer->alarm);
	perfnet_indexer_sweep(indexer, true);
	perfnet_free(indexer->seen);
	perfnet_account_refund(PERFNET_COST_UNWINDING, indexer->charged);
}
