// SPDX-License-Identifier: GPL-2.0
#include "core/os.h"
#include "core/policy.h"
#include "core/queries.h"

#define WALK_FLAGS	(PERFNET_WALK_TIMED | PERFNET_WALK_NO_MAPS | PERFNET_WALK_DATA_MAPS | \
			 PERFNET_WALK_TAGS)
#define HIGHEST_PID	(4 << 20)

/* Clocks that were read further apart than this are read again. */
#define CLOCK_GAP_NS	10000
#define CLOCK_TRIES	5

int perfnet_serve_info(struct perfnet_request *req)
{
	struct perfnet_info info = {
		.page_size = cpu_to_le32(PAGE_SIZE),
		.grant = cpu_to_le32(req->grant),
	};

	perfnet_os_info(&info);
	perfnet_put(&req->out, &info, sizeof(info));
	perfnet_put_le64(&req->out, perfnet_os_lacks());
	return 0;
}

int perfnet_serve_status(struct perfnet_request *req)
{
	perfnet_os_status(&req->out);
	return 0;
}

int perfnet_meta_number(const char *path, u32 *number, struct perfnet_request *req)
{
	struct perfnet_buffer text = {};
	int err = perfnet_os_meta_read(path, &text, req);

	perfnet_put_text(&text, "");
	err = err ?: text.error ?: kstrtou32((char *)text.data, 10, number);
	perfnet_buffer_free(&text);
	return err;
}

static int perfnet_check_meta_path(struct perfnet_request *req, const char *path, bool allowed)
{
	if (perfnet_request_parsed(req))
		return -EBADMSG;
	if (!allowed)
		return perfnet_refuse(req, -EPERM, "%.100s is not among the files served", path);
	return 0;
}

int perfnet_serve_meta(struct perfnet_request *req)
{
	const char *path = perfnet_get_text(&req->in);

	return perfnet_check_meta_path(req, path, perfnet_may_read(path)) ?:
	       perfnet_os_meta_read(path, &req->out, req);
}

int perfnet_serve_meta_list(struct perfnet_request *req)
{
	const char *path = perfnet_get_text(&req->in);

	return perfnet_check_meta_path(req, path, perfnet_may_list(path)) ?:
	       perfnet_os_meta_list(path, req);
}

int perfnet_serve_clock(struct perfnet_request *req)
{
	u64 time, wall, before, after;
	int tries = CLOCK_TRIES;

	do {
		before = perfnet_os_clock_ns(CLOCK_MONOTONIC);
		time = perfnet_os_recording_time(req->rec, false);
		wall = perfnet_os_clock_ns(CLOCK_REALTIME);
		after = perfnet_os_clock_ns(CLOCK_MONOTONIC);
	} while (after - before > CLOCK_GAP_NS && --tries);

	perfnet_put_le64(&req->out, time);
	perfnet_put_le64(&req->out, wall);
	perfnet_put_le64(&req->out, before + (after - before) / 2);
	return 0;
}

int perfnet_serve_walk(struct perfnet_request *req)
{
	struct perfnet_cursor cursor;
	struct perfnet_walk walk;
	int err;

	perfnet_get(&req->in, &cursor, sizeof(cursor));
	walk = (struct perfnet_walk) {
		.flags = le32_to_cpu(cursor.flags),
		.only = le32_to_cpu(cursor.only),
		.phase = le32_to_cpu(cursor.phase),
		.pid = le32_to_cpu(cursor.pid),
		.address = le64_to_cpu(cursor.address),
		.skipped = le32_to_cpu(cursor.skipped),
	};
	if (walk.flags & ~WALK_FLAGS || cursor.reserved || walk.pid > HIGHEST_PID)
		return perfnet_request_malformed(req);

	/* The reply starts with the next cursor, which is known only at the end. */
	perfnet_put(&req->out, &cursor, sizeof(cursor));
	err = req->out.error ?: perfnet_os_walk(req, &walk);
	if (err)
		return err;

	cursor.phase = cpu_to_le32(walk.phase);
	cursor.pid = cpu_to_le32(walk.pid);
	cursor.address = cpu_to_le64(walk.address);
	cursor.skipped = cpu_to_le32(walk.skipped);
	memcpy(req->out.data, &cursor, sizeof(cursor));
	return 0;
}
