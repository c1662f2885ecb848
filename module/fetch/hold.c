// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>

#include "fetch/find.h"
#include "fetch/hold.h"
#include "fetch/jit.h"

/* A program in two roots is held twice, since each may have its debug file. */
static bool is_same(const struct perfnet_found *held, const struct perfnet_found *new)
{
	if (held->is_jitdump != new->is_jitdump ||
	    (new->is_jitdump && held->process.pid != new->process.pid))
		return false;
	if (new->folder &&
	    (!held->folder || !path_equal(&held->folder->f_path, &new->folder->f_path)))
		return false;
	if (held->file || new->file)
		return held->file && new->file && file_inode(held->file) == file_inode(new->file);
	if (held->folder)
		return new->folder && held->process.pid == new->process.pid &&
		       held->process.started == new->process.started;
	return held->image.len == new->image.len &&
	       !memcmp(held->image.data, new->image.data, new->image.len);
}

static void free_found(struct perfnet_found *found)
{
	if (found)
		perfnet_found_release(found);
	kfree(found);
}

/* A file is held once, which also makes the request safe to repeat. */
static int keep(struct perfnet_recording *rec, struct perfnet_found *found, u32 *handle,
		struct perfnet_request *req)
{
	struct perfnet_found *held;
	unsigned long i;
	int err;

	xa_for_each(&rec->holds, i, held) {
		if (is_same(held, found)) {
			*handle = i;
			free_found(found);
			return 0;
		}
	}

	err = xa_alloc(&rec->holds, handle, found, XA_LIMIT(1, PERFNET_MAX_HOLDS), GFP_KERNEL);
	if (err)
		free_found(found);
	if (err == -EBUSY)
		return perfnet_refuse(req, -EMFILE, "a recording's limit is %d held files",
				      PERFNET_MAX_HOLDS);
	return err;
}

struct description {
	struct perfnet_held held;
	struct perfnet_inode inode;
};

static int describe(const struct perfnet_found *found, struct description *to,
		    struct perfnet_request *req)
{
	struct kstat stat = { .size = found->image.len };
	int err = 0;

	if (found->file)
		err = vfs_getattr(&found->file->f_path, &stat, STATX_BASIC_STATS,
				  AT_STATX_DONT_SYNC);
	else if (found->folder)
		stat.mtime = ns_to_timespec64(ktime_get_real_ns() - ktime_get_boottime_ns() +
					      found->process.started);
	if (err)
		return err;
	if (stat.size > PERFNET_MAX_FILE)
		return perfnet_refuse(req, -EFBIG, "it is above the limit of 4 GiB for a file");

	to->held.size = cpu_to_le64(stat.size);
	to->held.changed = cpu_to_le64(timespec64_to_ns(&stat.mtime));
	to->held.build_id_size = found->id.size;
	memcpy(to->held.build_id, found->id.bytes, sizeof(to->held.build_id));
	to->inode = (struct perfnet_inode) {
		.device = cpu_to_le64(stat.dev),
		.number = cpu_to_le64(stat.ino),
		.ctime = cpu_to_le64(timespec64_to_ns(&stat.ctime)),
		.clock_offset = cpu_to_le64(found->process.clock_offset),
	};
	return 0;
}

static struct perfnet_found *held_as(struct perfnet_recording *rec, __le64 handle,
				     struct perfnet_request *req)
{
	return xa_load(&rec->holds, le64_to_cpu(handle)) ?:
	       ERR_PTR(perfnet_refuse(req, -EBADF, "no such file is held"));
}

int perfnet_hold(struct perfnet_recording *rec, struct perfnet_request *req)
{
	struct description reply = {};
	struct perfnet_found *found;
	struct perfnet_hold hold;
	const char *path;
	u32 handle = 0;
	int err;

	err = perfnet_get_hold(req, &hold, &path);
	if (err)
		return err;

	if (le32_to_cpu(hold.kind) == PERFNET_HOLD_AGAIN) {
		found = held_as(rec, hold.address, req);
		reply.held.handle = hold.address;
		err = PTR_ERR_OR_ZERO(found) ?: describe(found, &reply, req);
		perfnet_put(&req->out, &reply, sizeof(reply));
		return err;
	}

	found = kzalloc(sizeof(*found), GFP_KERNEL);
	if (!found)
		return -ENOMEM;

	err = perfnet_find(&hold, path, xa_load(&rec->holds, le64_to_cpu(hold.address)), found,
			   req) ?: describe(found, &reply, req);
	if (err) {
		free_found(found);
		return err;
	}

	err = keep(rec, found, &handle, req);
	reply.held.handle = cpu_to_le64(handle);
	perfnet_put(&req->out, &reply, sizeof(reply));
	return err;
}

int perfnet_hold_release(struct perfnet_recording *rec, struct perfnet_request *req)
{
	u64 handle = perfnet_get_le64(&req->in);

	if (perfnet_request_parsed(req))
		return -EBADMSG;
	free_found(xa_erase(&rec->holds, handle));
	return 0;
}

int perfnet_hold_identify(struct perfnet_request *req)
{
	const char *path = perfnet_get_text(&req->in);
	struct perfnet_build_id id;
	struct file *file;
	int err;

	if (perfnet_request_parsed(req))
		return -EBADMSG;

	file = perfnet_open_regular(0, path, 0);
	if (IS_ERR(file))
		return PTR_ERR(file);
	err = perfnet_file_build_id(file, &id);
	fput(file);
	perfnet_put(&req->out, id.bytes, id.size);
	return err;
}

int perfnet_hold_read(struct perfnet_recording *rec, struct perfnet_request *req,
		      struct perfnet_chunk **chunk)
{
	struct perfnet_chunk *new;
	struct perfnet_found *found;
	struct perfnet_read read;
	int err = perfnet_get_read(req, &read);
	u64 offset = le64_to_cpu(read.offset);
	u32 len = le32_to_cpu(read.len);

	if (err)
		return err;

	found = held_as(rec, read.handle, req);
	if (IS_ERR(found))
		return PTR_ERR(found);
	if (found->is_jitdump && !perfnet_found_is_jitdump(found))
		return perfnet_refuse(req, -EACCES, "it is no jitdump of that process");

	offset = found->file ? offset : min_t(u64, offset, found->image.len);
	new = found->file ? perfnet_chunk_of_file(found->file, offset, len) :
			    perfnet_chunk_of_bytes(found->image.data + offset,
						   min_t(u64, len, found->image.len - offset));
	if (IS_ERR(new))
		return PTR_ERR(new);
	*chunk = new;
	return 0;
}

void perfnet_holds_free(struct perfnet_recording *rec)
{
	struct perfnet_found *found;
	unsigned long i;

	xa_for_each(&rec->holds, i, found)
		free_found(found);
	xa_destroy(&rec->holds);
}
