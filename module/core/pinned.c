// SPDX-License-Identifier: GPL-2.0
#include "compat/magic.h"
#include "core/account.h"
#include "core/pinned.h"
#include "core/recording.h"

/* A sweep looks at every held file, and other reviews only at those that cost something. */
#define SWEEP_MS	1000
#define SOON_MS		10

/*
 * A closed file's space shows as free only a while later. So the files that were kept
 * are judged anew only once nothing has been closed for a while, or after a long time.
 */
#define SETTLE_MS	1000
#define UNSETTLED_MS	5000

/* The host is called when files would take this part of the room that there is for them. */
#define URGENT_PART	8

static bool perfnet_fs_is_memory(u32 magic)
{
	return magic == TMPFS_MAGIC || magic == RAMFS_MAGIC || magic == HUGETLBFS_MAGIC;
}

/* On a board with no clock of its own, old files may be dated in the future. */
static bool perfnet_changed_during(const struct perfnet_recording *rec, u64 ctime)
{
	return perfnet_os_clock_ns(CLOCK_REALTIME) - ctime <=
	       perfnet_os_clock_ns(CLOCK_MONOTONIC) - rec->began;
}

static void perfnet_pin_examine(const struct perfnet_recording *rec, struct perfnet_held_file *held)
{
	struct perfnet_pin *pin = &held->pin;
	struct perfnet_file_stat stat;

	pin->bytes = 0;
	pin->urgent = false;
	/* Asking a server each second would cost much, and could hang. Its space is not ours. */
	if (!held->file || perfnet_fs_is_remote(pin->fs.magic) ||
	    perfnet_os_file_stat(held->file, &stat))
		return;

	pin->only_ours = !stat.nlink && !perfnet_os_file_is_mapped(held->file, pin->mapper.pid,
								   pin->mapper.address);
	pin->kept &= pin->only_ours;
	if (pin->only_ours || (pin->is_program && perfnet_changed_during(rec, stat.ctime)))
		pin->bytes = stat.allocated;
}

void perfnet_pinned_add(struct perfnet_recording *rec, struct perfnet_held_file *held)
{
	if (held->file)
		held->pin.fs = perfnet_os_file_fs(held->file);
	perfnet_pin_examine(rec, held);
	rec->pinned.soon |= held->pin.bytes > 0;
}

void perfnet_pinned_remove(struct perfnet_pinned *pinned, const struct perfnet_held_file *held)
{
	if (held->pin.kept) {
		pinned->soon = true;
		pinned->closed_at = perfnet_os_now_ms();
	}
}

/* What a review has found so far. */
struct perfnet_review {
	struct perfnet_recording *rec;
	u64 in_memory, on_disk;		/* of the file systems that are done */

	/* Of the present file system. */
	struct perfnet_fs fs;
	struct perfnet_space space;	/* as it would be without perfnet */
	u64 kept;			/* of the files that only perfnet keeps */
	u64 all;			/* with those that may soon be such */
};

static bool perfnet_review_has(const struct perfnet_review *review,
			       const struct perfnet_held_file *held)
{
	return held && held->pin.unreviewed && held->pin.fs.id == review->fs.id;
}

static void perfnet_review_begin_fs(struct perfnet_review *review, struct perfnet_held_file *first)
{
	struct perfnet_held_file *held;
	u32 i;

	review->fs = first->pin.fs;
	review->space = perfnet_os_file_space(first->file);
	review->kept = 0;
	review->all = 0;
	perfnet_array_for_each(&review->rec->holds, i, held) {
		if (!perfnet_review_has(review, held))
			continue;
		review->all += held->pin.bytes;
		review->kept += held->pin.kept ? held->pin.bytes : 0;
		review->space.free += held->pin.only_ours ? held->pin.bytes : 0;
	}
}

/* The slack leaves room for holding more files. */
static bool perfnet_review_fits(const struct perfnet_review *review, u64 bytes)
{
	if (review->space.size && bytes > review->space.free / 2)
		return false;
	return !perfnet_fs_is_memory(review->fs.magic) ||
	       perfnet_account_may_keep(review->rec->pinned.in_memory,
					review->in_memory + bytes + PERFNET_RECORDING_BYTES);
}

static void perfnet_review_keep_or_let_go(struct perfnet_review *review,
					  struct perfnet_held_file *held)
{
	if (perfnet_review_fits(review, review->kept + held->pin.bytes)) {
		held->pin.kept = true;
		review->kept += held->pin.bytes;
		return;
	}
	perfnet_held_file_release(held);
	held->pin.let_go = true;
	review->rec->pinned.closed_at = perfnet_os_now_ms();
}

/* Deals with all files on the file system of @first. */
static void perfnet_review_fs(struct perfnet_review *review, struct perfnet_held_file *first)
{
	struct perfnet_pinned *pinned = &review->rec->pinned;
	struct perfnet_held_file *held;
	bool urgent;
	u32 i;

	perfnet_review_begin_fs(review, first);
	urgent = !perfnet_review_fits(review, URGENT_PART * review->all);
	pinned->soon |= !perfnet_review_fits(review, review->all);

	perfnet_array_for_each(&review->rec->holds, i, held) {
		if (!perfnet_review_has(review, held))
			continue;

		if (held->pin.only_ours && !held->pin.kept)
			perfnet_review_keep_or_let_go(review, held);
		held->pin.unreviewed = false;
		held->pin.urgent = urgent && !held->pin.let_go;
		pinned->has_news |= held->pin.urgent && !held->pin.told;
	}
	if (perfnet_fs_is_memory(review->fs.magic))
		review->in_memory += review->kept;
	else
		review->on_disk += review->kept;
}

static void perfnet_pinned_examine(struct perfnet_recording *rec, u64 now)
{
	struct perfnet_pinned *pinned = &rec->pinned;
	bool sweep = now >= pinned->swept_at + SWEEP_MS;
	bool anew = now >= pinned->closed_at + SETTLE_MS || now >= pinned->judged_at + UNSETTLED_MS;
	struct perfnet_held_file *held;
	u32 i;

	pinned->swept_at = sweep ? now : pinned->swept_at;
	pinned->judged_at = anew ? now : pinned->judged_at;
	perfnet_array_for_each(&rec->holds, i, held) {
		if (!held || !(sweep || held->pin.bytes))
			continue;
		perfnet_pin_examine(rec, held);
		held->pin.kept &= !anew;
		held->pin.unreviewed = held->pin.bytes;
		cond_resched();
	}
}

u64 perfnet_pinned_due(const struct perfnet_pinned *pinned)
{
	return pinned->soon ? pinned->reviewed_at + SOON_MS : PERFNET_NEVER;
}

void perfnet_pinned_poll(struct perfnet_recording *rec)
{
	struct perfnet_pinned *pinned = &rec->pinned;
	struct perfnet_review review = { .rec = rec };
	u64 now = perfnet_os_now_ms();
	struct perfnet_held_file *held;
	u32 i;

	if (now < perfnet_pinned_due(pinned) && now < pinned->swept_at + SWEEP_MS)
		return;

	perfnet_pinned_examine(rec, now);
	pinned->soon = false;
	pinned->has_news = false;
	perfnet_array_for_each(&rec->holds, i, held) {
		if (held && held->pin.unreviewed)
			perfnet_review_fs(&review, held);
	}

	perfnet_account_settle(PERFNET_COST_FILES, &pinned->in_memory, review.in_memory);
	perfnet_account_settle(PERFNET_COST_DISK, &pinned->on_disk, review.on_disk);
	pinned->reviewed_at = perfnet_os_now_ms();
}

void perfnet_pinned_clear(struct perfnet_pinned *pinned)
{
	perfnet_account_settle(PERFNET_COST_FILES, &pinned->in_memory, 0);
	perfnet_account_settle(PERFNET_COST_DISK, &pinned->on_disk, 0);
}

int perfnet_serve_urgent(struct perfnet_request *req)
{
	struct perfnet_held_file *held;
	u32 i;

	perfnet_array_for_each(&req->rec->holds, i, held) {
		if (held && held->pin.urgent) {
			held->pin.told = true;
			perfnet_put_le64(&req->out, i + 1);
		}
	}
	req->rec->pinned.has_news = false;
	return 0;
}
