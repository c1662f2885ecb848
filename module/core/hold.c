// SPDX-License-Identifier: GPL-2.0
#include "core/account.h"
#include "core/hold.h"
#include "core/jit.h"
#include "core/recording.h"

/* The kernel's file, dentry and inode, which stay in memory while a file is held. */
#define OPEN_FILE_BYTES	2048

static struct perfnet_held_file *perfnet_hold_get(const struct perfnet_request *req, u64 handle)
{
	return perfnet_array_get(&req->rec->holds, handle - 1);
}

static int perfnet_hold_missing(struct perfnet_request *req)
{
	return perfnet_refuse(req, -EBADF, "no such file is held");
}

static int perfnet_hold_let_go(struct perfnet_request *req)
{
	return perfnet_refuse(req, -EIDRM,
			      "it was deleted, and its space was needed before it was fetched");
}

static void perfnet_hold_free(struct perfnet_held_file *held)
{
	if (!held)
		return;

	perfnet_held_file_release(held);
	perfnet_account_refund(PERFNET_COST_FILES, held->cost);
	perfnet_free(held);
}

/* A program in two roots is held twice, since each root may have its own debug file. */
static bool perfnet_hold_same(const struct perfnet_held_file *held,
			      const struct perfnet_held_file *new)
{
	if (held->pin.let_go || held->is_jitdump != new->is_jitdump ||
	    (new->is_jitdump && held->process.pid != new->process.pid))
		return false;
	if (new->folder && (!held->folder || !perfnet_os_file_same(held->folder, new->folder)))
		return false;
	if (held->file || new->file)
		return held->file && new->file && perfnet_os_file_same(held->file, new->file);
	if (held->folder)
		return new->folder && held->process.pid == new->process.pid &&
		       held->process.started == new->process.started;
	return held->image.len == new->image.len &&
	       !memcmp(held->image.data, new->image.data, new->image.len);
}

/*
 * Returns the handle, and clears *@new if it has taken it over. A file is held
 * only once, which also makes the request safe to repeat.
 */
static int perfnet_hold_add(struct perfnet_held_file **new, struct perfnet_request *req)
{
	u64 cost = sizeof(**new) + OPEN_FILE_BYTES + (*new)->image.len;
	struct perfnet_array *holds = &req->rec->holds;
	u32 i, vacant = holds->len;
	struct perfnet_held_file *held;

	perfnet_array_for_each(holds, i, held) {
		if (!held) {
			vacant = min(vacant, i);
		} else if (perfnet_hold_same(held, *new)) {
			held->pin.mapper = (*new)->pin.mapper.pid ? (*new)->pin.mapper :
								    held->pin.mapper;
			return i + 1;
		}
	}
	if (vacant == PERFNET_MAX_HOLDS)
		return perfnet_refuse(req, -EMFILE, "a recording's limit is %d held files",
				      PERFNET_MAX_HOLDS);
	if (vacant == holds->len && perfnet_array_add(holds, NULL))
		return -ENOMEM;
	if (!perfnet_account_may_keep(0, cost))
		return perfnet_refuse(req, -ENOMEM, "the target has no memory left to hold it");

	perfnet_account_settle(PERFNET_COST_FILES, &(*new)->cost, cost);
	holds->items[vacant] = *new;
	perfnet_pinned_add(req->rec, *new);
	*new = NULL;
	return vacant + 1;
}

struct perfnet_hold_reply {
	struct perfnet_held held;
	struct perfnet_inode inode;
};

static int perfnet_hold_describe(const struct perfnet_held_file *held,
				 struct perfnet_hold_reply *reply, struct perfnet_request *req)
{
	struct perfnet_file_stat stat = { .size = held->image.len };
	int err = held->file ? perfnet_os_file_stat(held->file, &stat) : 0;

	if (err)
		return err;
	if (stat.size > PERFNET_MAX_FILE)
		return perfnet_refuse(req, -EFBIG, "it is above the limit of 4 GiB for a file");
	if (held->folder && !held->file)
		stat.mtime = perfnet_os_clock_ns(CLOCK_REALTIME) -
			     perfnet_os_clock_ns(CLOCK_BOOTTIME) + held->process.started;

	reply->held.size = cpu_to_le64(stat.size);
	reply->held.changed = cpu_to_le64(stat.mtime);
	reply->held.build_id_size = held->id.size;
	memcpy(reply->held.build_id, held->id.bytes, sizeof(reply->held.build_id));
	reply->inode = (struct perfnet_inode) {
		.device = cpu_to_le64(stat.device),
		.number = cpu_to_le64(stat.inode),
		.ctime = cpu_to_le64(stat.ctime),
		.clock_offset = cpu_to_le64(held->process.clock_offset),
	};
	return 0;
}

/* Returns the handle. */
static int perfnet_hold_new(const struct perfnet_hold *hold, const char *path,
			    struct perfnet_hold_reply *reply, struct perfnet_request *req)
{
	struct perfnet_held_file *base = perfnet_hold_get(req, le64_to_cpu(hold->address));
	struct perfnet_held_file *new = perfnet_zalloc(sizeof(*new));
	u32 kind = le32_to_cpu(hold->kind);
	int ret;

	if (!new)
		return -ENOMEM;

	new->pin.is_program = kind == PERFNET_HOLD_MAPPED || kind == PERFNET_HOLD_PATH ||
			      kind == PERFNET_HOLD_UNCHANGED;
	if (kind == PERFNET_HOLD_MAPPED || kind == PERFNET_HOLD_DUMP) {
		new->pin.mapper.pid = le32_to_cpu(hold->pid);
		new->pin.mapper.address = le64_to_cpu(hold->address);
	}
	ret = perfnet_find(hold, path, base, new, req) ?: perfnet_hold_describe(new, reply, req) ?:
	      perfnet_hold_add(&new, req);
	perfnet_hold_free(new);
	return ret;
}

/* Returns the handle. */
static int perfnet_hold_again(u64 handle, struct perfnet_hold_reply *reply,
			      struct perfnet_request *req)
{
	const struct perfnet_held_file *held = perfnet_hold_get(req, handle);

	if (!held)
		return perfnet_hold_missing(req);
	if (held->pin.let_go)
		return perfnet_hold_let_go(req);
	return perfnet_hold_describe(held, reply, req) ?: (int)handle;
}

int perfnet_serve_hold(struct perfnet_request *req)
{
	struct perfnet_hold_reply reply = {};
	struct perfnet_hold hold;
	const char *path;
	size_t rest = 0;
	int handle;

	perfnet_get(&req->in, &hold, sizeof(hold));
	path = perfnet_get_text(&req->in);
	if (le32_to_cpu(hold.kind) == PERFNET_HOLD_UNCHANGED)
		rest = sizeof(struct perfnet_mapping);
	if (req->in.failed || req->in.left != rest ||
	    hold.reserved[0] || hold.reserved[1] || hold.reserved[2])
		return perfnet_request_malformed(req);

	if (le32_to_cpu(hold.kind) == PERFNET_HOLD_AGAIN)
		handle = perfnet_hold_again(le64_to_cpu(hold.address), &reply, req);
	else
		handle = perfnet_hold_new(&hold, path, &reply, req);
	if (handle < 0)
		return handle;

	reply.held.handle = cpu_to_le64(handle);
	perfnet_put(&req->out, &reply, sizeof(reply));
	return 0;
}

int perfnet_serve_read(struct perfnet_request *req)
{
	u64 handle = perfnet_get_le64(&req->in);
	u64 offset = perfnet_get_le64(&req->in);
	size_t len = perfnet_get_le32(&req->in);
	const struct perfnet_held_file *held = perfnet_hold_get(req, handle);
	struct perfnet_chunk *chunk;

	if (perfnet_get_le32(&req->in))
		return perfnet_request_malformed(req);
	if (len > PERFNET_MAX_READ || offset > PERFNET_MAX_FILE)
		return perfnet_refuse(req, -E2BIG, "a read's limit is 256 KiB, within 4 GiB");
	if (!held)
		return perfnet_hold_missing(req);
	if (held->pin.let_go)
		return perfnet_hold_let_go(req);
	if (held->is_jitdump && !perfnet_held_file_is_jitdump(held))
		return perfnet_refuse(req, -EACCES, "it is no jitdump of that process");

	if (!held->file) {
		if (offset < held->image.len)
			perfnet_put(&req->out, held->image.data + offset,
				    min(len, held->image.len - (size_t)offset));
		return 0;
	}

	chunk = perfnet_os_file_chunk(held->file, offset, len);
	if (IS_ERR(chunk))
		return PTR_ERR(chunk);
	req->chunk = chunk;
	return 0;
}

int perfnet_serve_release(struct perfnet_request *req)
{
	u64 handle = perfnet_get_le64(&req->in);
	struct perfnet_held_file *held = perfnet_hold_get(req, handle);

	if (!held)
		return 0;

	perfnet_pinned_remove(&req->rec->pinned, held);
	req->rec->holds.items[handle - 1] = NULL;
	perfnet_hold_free(held);
	return 0;
}

int perfnet_serve_identify(struct perfnet_request *req)
{
	const char *path = perfnet_get_text(&req->in);
	struct perfnet_build_id id;
	struct file *file;
	int err;

	if (perfnet_request_parsed(req))
		return -EBADMSG;

	file = perfnet_open_regular(0, path, true);
	if (IS_ERR(file))
		return PTR_ERR(file);
	err = perfnet_file_build_id(file, &id);
	perfnet_os_file_close(file);
	perfnet_put(&req->out, id.bytes, id.size);
	return err;
}

void perfnet_holds_free(struct perfnet_array *holds)
{
	struct perfnet_held_file *held;
	u32 i;

	perfnet_array_for_each(holds, i, held)
		perfnet_hold_free(held);
	perfnet_array_free(holds);
}
