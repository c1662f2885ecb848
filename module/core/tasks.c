// SPDX-License-Identifier: GPL-2.0
#include "core/find.h"
#include "core/tasks.h"
#include "lib/text.h"

#define PASSWD		"/etc/passwd"
#define LARGEST_PASSWD	(1 << 20)

static void perfnet_put_namespaces(u32 tid, struct perfnet_task *task)
{
	static const char *const names[PERFNET_NR_NAMESPACES] = {
		[NET_NS_INDEX] = "net", [UTS_NS_INDEX] = "uts", [IPC_NS_INDEX] = "ipc",
		[PID_NS_INDEX] = "pid", [USER_NS_INDEX] = "user", [MNT_NS_INDEX] = "mnt",
		[CGROUP_NS_INDEX] = "cgroup",
	};
	u64 device, inode;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(names); i++) {
		if (perfnet_os.task_namespace(tid, names[i], &device, &inode))
			continue;
		task->namespaces[i].device = cpu_to_le64(device);
		task->namespaces[i].inode = cpu_to_le64(inode);
	}
}

int perfnet_serve_tasks(struct perfnet_request *req)
{
	u32 flags = perfnet_get_le32(&req->in);

	if (req->in.failed || flags & ~PERFNET_TASKS_NAMESPACES || req->in.left % sizeof(u32) ||
	    req->in.left > PERFNET_MAX_TASKS * sizeof(u32))
		return perfnet_request_malformed(req);
	if (!perfnet_os.uid_of_task)
		return -EOPNOTSUPP;

	while (req->in.left) {
		u32 tid = perfnet_get_le32(&req->in);
		struct perfnet_task task = {
			.tid = cpu_to_le32(tid),
			.uid = cpu_to_le32(perfnet_os.uid_of_task(tid)),
		};

		if (flags & PERFNET_TASKS_NAMESPACES)
			perfnet_put_namespaces(tid, &task);
		perfnet_put(&req->out, &task, sizeof(task));
		cond_resched();
	}
	return 0;
}

static int perfnet_read_passwd(struct file *file, struct perfnet_buffer *text)
{
	long got = perfnet_os_file_check(file) ?: 1;

	while (got > 0 && text->len < LARGEST_PASSWD) {
		void *room = perfnet_reserve(text, PAGE_SIZE);

		got = room ? perfnet_os_file_read(file, room, PAGE_SIZE, text->len) : text->error;
		text->len += max(got, 0L);
	}
	return min(got, 0L);
}

/* Only the uid leaves the target. */
int perfnet_serve_user(struct perfnet_request *req)
{
	const char *name = perfnet_get_text(&req->in);
	struct perfnet_buffer text = {};
	struct file *file;
	int err;
	u32 uid;

	if (perfnet_request_parsed(req))
		return -EBADMSG;

	file = perfnet_open_regular(0, PASSWD, true);
	err = IS_ERR(file) ? PTR_ERR(file) : perfnet_read_passwd(file, &text);
	if (!IS_ERR(file))
		perfnet_os_file_close(file);

	if (err)
		perfnet_refuse(req, err, "the target's " PASSWD " cannot be read (" PERFNET_PE ")",
			       perfnet_pe(err));
	else if (perfnet_find_user((const char *)text.data, text.len, name, &uid))
		perfnet_put_le64(&req->out, uid);
	else
		err = perfnet_refuse(req, -ENOENT, "the target's " PASSWD " has no such user%s",
				     text.len < LARGEST_PASSWD ? "" : " in its first MiB");
	perfnet_buffer_free(&text);
	return err;
}
