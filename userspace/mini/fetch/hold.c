// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>

#include "mini/fetch/hold.h"

static struct held *held_as(struct holds *holds, u64 handle)
{
	u64 index = handle - 1;

	return index < holds->end && holds->all[index].in_use ? &holds->all[index] : NULL;
}

static int not_held(struct perfnet_request *req)
{
	return perfnet_refuse(req, -EBADF, "no such file is held");
}

static void release(struct held *held)
{
	if (held && held->in_use) {
		found_release(&held->found);
		held->in_use = false;
	}
}

static int measure(const struct found *found, struct stat *st, struct perfnet_request *req)
{
	if (fstat(found->fd < 0 ? found->folder : found->fd, st))
		return -errno;
	if ((u64)st->st_size > PERFNET_MAX_FILE)
		return perfnet_refuse(req, -EFBIG, "it is above the limit of 4 GiB for a file");
	return 0;
}

static int describe(const struct holds *holds, const struct held *held, struct perfnet_request *req)
{
	struct perfnet_held wire = { .handle = htole64(held - holds->all + 1) };
	const struct found *found = &held->found;
	struct perfnet_inode inode = { htole64(held->device), htole64(held->inode), 0,
				       htole64(found->process.clock_offset) };
	struct stat st;
	int err = measure(found, &st, req);

	if (err)
		return err;

	wire.size = found->fd < 0 ? 0 : htole64(st.st_size);
	if (found->fd < 0) {
		wire.changed = htole64(clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME) +
				       found->process.started);
	} else if (held->inode) {
		wire.changed = htole64(ns_of(st.st_mtim));
		inode.ctime = htole64(ns_of(st.st_ctim));
	}
	wire.build_id_size = found->id.size;
	memcpy(wire.build_id, found->id.bytes, sizeof(wire.build_id));
	perfnet_put(&req->out, &wire, sizeof(wire));
	perfnet_put(&req->out, &inode, sizeof(inode));
	return 0;
}

static bool is_same_folder(int a, int b)
{
	struct stat one, other;

	return !fstat(a, &one) && !fstat(b, &other) && one.st_dev == other.st_dev &&
	       one.st_ino == other.st_ino;
}

/* A program in two roots is held twice, since each may have its debug file. */
static bool is_same(const struct held *held, const struct held *new)
{
	const struct found *one = &held->found, *other = &new->found;

	if (held->device != new->device || held->inode != new->inode ||
	    one->is_jitdump != other->is_jitdump)
		return false;
	if (other->fd < 0 || other->is_jitdump)
		return one->process.pid == other->process.pid &&
		       one->process.started == other->process.started;
	if (!new->inode)
		return !memcmp(&one->id, &other->id, sizeof(one->id));
	return other->folder < 0 || is_same_folder(one->folder, other->folder);
}

/* A file is held once, so a repeated request gets the same handle. NULL if there is no room. */
static struct held *place_for(struct holds *holds, const struct held *new)
{
	struct held *vacant = NULL;

	for (struct held *held = holds->all; held < holds->all + holds->end; held++) {
		if (!held->in_use)
			vacant = vacant ?: held;
		else if (is_same(held, new))
			return held;
	}
	if (!vacant && holds->end < PERFNET_MAX_HOLDS)
		vacant = &holds->all[holds->end++];
	return vacant;
}

/* Takes over what @new has found, unless that is held already. */
static int keep(struct holds *holds, struct held *new, bool is_copy, struct perfnet_request *req)
{
	struct held *held;
	struct stat st;
	int err = measure(&new->found, &st, req);

	if (err)
		return err;

	new->device = is_copy ? 0 : st.st_dev;
	new->inode = is_copy ? 0 : st.st_ino;
	held = place_for(holds, new);
	if (!held)
		return perfnet_refuse(req, -EMFILE, "a recording's limit is %d held files",
				      PERFNET_MAX_HOLDS);

	if (!held->in_use) {
		*held = *new;
		new->in_use = false;
	}
	return describe(holds, held, req);
}

static int add(struct holds *holds, const struct perfnet_hold *hold, const char *path,
	       struct perfnet_request *req)
{
	struct held *base = held_as(holds, le64toh(hold->address));
	struct held new = { .in_use = true, .found = FOUND_INIT };
	int err = find_file(hold, path, base ? &base->found : NULL, &new.found, req) ?:
		  keep(holds, &new, le32toh(hold->kind) == PERFNET_HOLD_VDSO, req);

	release(&new);
	return err;
}

int holds_add(struct holds *holds, struct perfnet_request *req)
{
	const struct held *held;
	struct perfnet_hold hold;
	const char *path;
	int err = perfnet_get_hold(req, &hold, &path);

	if (err || le32toh(hold.kind) != PERFNET_HOLD_AGAIN)
		return err ?: add(holds, &hold, path, req);

	held = held_as(holds, le64toh(hold.address));
	return held ? describe(holds, held, req) : not_held(req);
}

int holds_read(struct holds *holds, struct perfnet_request *req)
{
	struct perfnet_read read;
	int err = perfnet_get_read(req, &read);
	struct held *held = held_as(holds, le64toh(read.handle));
	void *room;
	long got;

	if (err || !held)
		return err ?: not_held(req);
	if (held->found.is_jitdump &&
	    !perfnet_is_jitdump(find_read, &held->found.fd, held->found.process.inner_pid))
		return perfnet_refuse(req, -EACCES, "it is no jitdump of that process");

	room = perfnet_reserve(&req->out, le32toh(read.len));
	got = room ? or_errno(pread(held->found.fd, room, le32toh(read.len),
				    le64toh(read.offset))) : 0;
	req->out.len += MAX(got, 0);
	return MIN(got, 0);
}

int holds_release(struct holds *holds, struct perfnet_request *req)
{
	u64 handle = perfnet_get_le64(&req->in);
	int err = perfnet_request_parsed(req);

	if (!err)
		release(held_as(holds, handle));
	return err;
}

void holds_free(struct holds *holds)
{
	while (holds->end)
		release(&holds->all[--holds->end]);
}
