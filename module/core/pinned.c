// SPDX-License-Identifier: GPL-2.0
#include <linux/magic.h>

#include "core/account.h"
#include "core/pinned.h"
#include "core/recording.h"

#define REVIEW_MS	1000
#define AT_RISK_MS	10

/* A closed file's space shows as free only a while later. No kept file is let go meanwhile. */
#define SETTLE_MS	1000

/* The host is called when files would take this part of the room that there is for them. */
#define URGENT_PART	8

/* Asking a server each second would cost much, and could hang. Its space is not the target's. */
static bool perfnet_fs_is_remote(u32 magic)
{
	return magic == NFS_SUPER_MAGIC || magic == V9FS_MAGIC || magic == CEPH_SUPER_MAGIC ||
	       magic == CIFS_SUPER_MAGIC || magic == SMB2_SUPER_MAGIC || magic == AFS_FS_MAGIC ||
	       magic == FUSE_SUPER_MAGIC;
}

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

/* Sets ->pin.bytes to what the file costs or soon may, which for most files is 0. */
static void perfnet_pin_examine(const struct perfnet_recording *rec, struct perfnet_held_file *held)
{
	struct perfnet_pin *pin = &held->pin;
	struct perfnet_file_stat stat;

	pin->bytes = 0;
	pin->urgent = false;
	if (!held->file || !pin->is_local || perfnet_os_file_stat(held->file, &stat))
		return;

	pin->device = stat.device;
	pin->only_ours = !stat.nlink &&
			 !perfnet_os_file_is_mapped(held->file, pin->pid, pin->address);
	pin->kept &= pin->only_ours && perfnet_os_now_ms() < rec->pinned.settled_at;
	if (pin->only_ours || (pin->is_program && perfnet_changed_during(rec, stat.ctime)))
		pin->bytes = stat.allocated;
}

void perfnet_pinned_add(struct perfnet_recording *rec, struct perfnet_held_file *held)
{
	struct perfnet_fs_stat fs;

	held->pin.is_local = held->file && !perfnet_os_file_statfs(held->file, &fs) &&
			     !perfnet_fs_is_remote(fs.magic);
	perfnet_pin_examine(rec, held);
	if (held->pin.bytes)
		rec->pinned.due = 0;
}

void perfnet_pinned_remove(struct perfnet_pinned *pinned, const struct perfnet_held_file *held)
{
	if (held->pin.kept) {
		pinned->due = 0;
		pinned->settled_at = perfnet_os_now_ms() + SETTLE_MS;
	}
}

/* A review's sums for one file system. */
struct perfnet_pin_sums {
	u64 device;
	u64 ours;		/* of the files that only perfnet keeps */
	u64 kept;		/* of those among them that the last review kept */
	u64 all;		/* with the files that may soon be only ours */
};

static bool perfnet_pin_is_on(const struct perfnet_held_file *held, u64 device)
{
	return held && held->pin.bytes && held->pin.device == device;
}

static void perfnet_pinned_sum(struct perfnet_recording *rec, struct perfnet_pin_sums *sums)
{
	struct perfnet_held_file *held;
	u32 i;

	perfnet_array_for_each(&rec->holds, i, held) {
		if (!perfnet_pin_is_on(held, sums->device))
			continue;
		sums->all += held->pin.bytes;
		sums->ours += held->pin.only_ours ? held->pin.bytes : 0;
		sums->kept += held->pin.kept ? held->pin.bytes : 0;
	}
}

/* Whether @bytes of a file system's files fit, beside those that @found has from others. */
static bool perfnet_pinned_fit(const struct perfnet_recording *rec,
			       const struct perfnet_pinned *found, const struct perfnet_fs_stat *fs,
			       u64 bytes)
{
	if (fs->size && bytes > fs->free / 2)
		return false;
	return !perfnet_fs_is_memory(fs->magic) ||
	       perfnet_account_may_keep(rec->pinned.in_memory, found->in_memory + bytes);
}

/* Deals with all files on the file system of @first, and adds the outcome to @found. */
static void perfnet_pinned_review_fs(struct perfnet_recording *rec, struct perfnet_held_file *first,
				     struct perfnet_pinned *found)
{
	struct perfnet_pin_sums sums = { .device = first->pin.device };
	struct perfnet_held_file *held;
	struct perfnet_fs_stat fs = {};
	bool urgent;
	u32 i;

	perfnet_os_file_statfs(first->file, &fs);
	perfnet_pinned_sum(rec, &sums);
	fs.free += sums.ours;
	urgent = !perfnet_pinned_fit(rec, found, &fs, URGENT_PART * sums.all);
	found->at_risk |= !perfnet_pinned_fit(rec, found, &fs, sums.all);

	perfnet_array_for_each(&rec->holds, i, held) {
		if (!perfnet_pin_is_on(held, sums.device))
			continue;

		if (held->pin.only_ours && !held->pin.kept) {
			held->pin.kept = perfnet_pinned_fit(rec, found, &fs,
							    sums.kept + held->pin.bytes);
			held->pin.let_go = !held->pin.kept;
			sums.kept += held->pin.kept ? held->pin.bytes : 0;
		}
		if (held->pin.let_go) {
			perfnet_held_file_release(held);
			found->settled_at = perfnet_os_now_ms() + SETTLE_MS;
		}
		held->pin.urgent = urgent && !held->pin.let_go;
		found->has_news |= held->pin.urgent && !held->pin.told;
		held->pin.bytes = 0;
	}
	*(perfnet_fs_is_memory(fs.magic) ? &found->in_memory : &found->on_disk) += sums.kept;
}

void perfnet_pinned_poll(struct perfnet_recording *rec)
{
	struct perfnet_pinned *pinned = &rec->pinned, found = { .settled_at = pinned->settled_at };
	struct perfnet_held_file *held;
	u32 i;

	if (!rec->holds.len || perfnet_os_now_ms() < pinned->due)
		return;

	perfnet_array_for_each(&rec->holds, i, held) {
		if (held)
			perfnet_pin_examine(rec, held);
		cond_resched();
	}
	perfnet_array_for_each(&rec->holds, i, held) {
		if (held && held->pin.bytes)
			perfnet_pinned_review_fs(rec, held, &found);
	}

	perfnet_account_settle(PERFNET_COST_FILES, &pinned->in_memory, found.in_memory);
	perfnet_account_settle(PERFNET_COST_DISK, &pinned->on_disk, found.on_disk);
	found.due = perfnet_os_now_ms() + (found.at_risk ? AT_RISK_MS : REVIEW_MS);
	*pinned = found;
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
