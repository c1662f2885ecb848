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
		drop_fd(&held->fd);
		held->in_use = false;
	}
}

static int measure(int fd, struct stat *st, struct perfnet_request *req)
{
	if (fstat(fd, st))
		return -errno;
	if ((u64)st->st_size > PERFNET_MAX_FILE)
		return perfnet_refuse(req, -EFBIG, "it is above the limit of 4 GiB for a file");
	return 0;
}

static int describe(const struct holds *holds, const struct held *held, struct perfnet_request *req)
{
	struct perfnet_held wire = { .handle = htole64(held - holds->all + 1) };
	struct stat st;
	int err = measure(held->fd, &st, req);

	if (err)
		return err;

	wire.size = htole64(st.st_size);
	wire.changed = held->inode ? htole64(st.st_mtim.tv_sec * NS_PER_S + st.st_mtim.tv_nsec) : 0;
	wire.build_id_size = held->id.size;
	memcpy(wire.build_id, held->id.bytes, sizeof(wire.build_id));
	perfnet_put(&req->out, &wire, sizeof(wire));
	return 0;
}

/* A file is held once, so a repeated request gets the same handle. NULL if there is no room. */
static struct held *place_for(struct holds *holds, const struct held *found)
{
	struct held *vacant = NULL;

	for (struct held *held = holds->all; held < holds->all + holds->end; held++) {
		if (!held->in_use)
			vacant = vacant ?: held;
		else if (held->device == found->device && held->inode == found->inode &&
			 (held->inode || !memcmp(&held->id, &found->id, sizeof(held->id))))
			return held;
	}
	if (!vacant && holds->end < PERFNET_MAX_HOLDS)
		vacant = &holds->all[holds->end++];
	return vacant;
}

static int add(struct holds *holds, const struct perfnet_hold *hold, const char *path,
	       struct perfnet_request *req)
{
	struct held found = { .in_use = true };
	scoped_fd fd = find_file(hold, path, &found.id, req);
	struct held *held;
	struct stat st;
	int err = fd < 0 ? fd : measure(fd, &st, req);

	if (err)
		return err;

	if (le32toh(hold->kind) != PERFNET_HOLD_VDSO) {
		found.device = st.st_dev;
		found.inode = st.st_ino;
	}
	held = place_for(holds, &found);
	if (!held)
		return perfnet_refuse(req, -EMFILE, "a recording's limit is %d held files",
				      PERFNET_MAX_HOLDS);

	release(held);
	*held = found;
	held->fd = take_fd(&fd);
	return describe(holds, held, req);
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
	const struct held *held = held_as(holds, le64toh(read.handle));
	void *room;
	long got;

	if (err || !held)
		return err ?: not_held(req);

	room = perfnet_reserve(&req->out, le32toh(read.len));
	got = room ? or_errno(pread(held->fd, room, le32toh(read.len), le64toh(read.offset))) : 0;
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
