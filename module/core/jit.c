// SPDX-License-Identifier: GPL-2.0
#include "core/jit.h"

/* A process that has ended is described as if it had been in our pid namespace. */
static int perfnet_describe_process(u32 pid, struct perfnet_process *process)
{
	*process = (struct perfnet_process) { .pid = pid, .inner_pid = pid, .uid = PERFNET_NO_UID };
	return perfnet_os_process(process);
}

/* Anyone can write to /tmp or mount there, so the process must have been able to read the file. */
static bool perfnet_process_owns(const struct perfnet_process *process, struct file *file)
{
	struct perfnet_file_stat stat;

	if (perfnet_os_file_stat(file, &stat) || stat.nlink > 1 || stat.is_mount)
		return false;
	return process->uid == PERFNET_NO_UID || stat.uid == process->uid ||
	       (!stat.uid && stat.mode & 0004);
}

/* Takes over @file, which may be an error. */
static int perfnet_keep_jit_map(struct perfnet_held_file *found, struct file *file,
				const struct perfnet_process *process, struct perfnet_request *req)
{
	int err = perfnet_keep_file(&found->file, file);

	if (!err && !perfnet_process_owns(process, file))
		return perfnet_refuse(req, -EACCES,
				      "/tmp/perf-%u.map is a link, a mount, or another user's",
				      process->inner_pid);
	return err;
}

int perfnet_find_jit_map(u32 pid, struct perfnet_held_file *found, struct perfnet_request *req)
{
	struct perfnet_process process;
	struct file *file;
	char path[32];

	perfnet_describe_process(pid, &process);
	snprintf(path, sizeof(path), "/tmp/perf-%u.map", process.inner_pid);
	file = perfnet_open_regular(pid, path, false);
	if (file == ERR_PTR(-ESRCH) && process.inner_pid == pid)
		file = perfnet_open_regular(0, path, false);
	return perfnet_keep_jit_map(found, file, &process, req);
}

int perfnet_find_tmp(u32 pid, struct perfnet_held_file *found)
{
	return perfnet_describe_process(pid, &found->process) ?:
	       perfnet_keep_file(&found->folder, perfnet_os_open_folder(pid, "/tmp"));
}

int perfnet_find_jit_map_in(struct perfnet_held_file *tmp, struct perfnet_held_file *found,
			    struct perfnet_request *req)
{
	struct perfnet_process *process = &tmp->process, now;
	char name[32];

	/* A server may have dropped its privileges since its /tmp was held. */
	if (!perfnet_describe_process(process->pid, &now) && now.started == process->started)
		process->uid = now.uid;

	snprintf(name, sizeof(name), "perf-%u.map", process->inner_pid);
	return perfnet_keep_jit_map(found, perfnet_os_open_in(tmp->folder, name, false), process,
				    req);
}

/* A runtime maps its dump only so that a recording names it, and some unmap it at once. */
static bool perfnet_open_jitdump(const struct perfnet_hold *hold, const char *path,
				 struct perfnet_held_file *found)
{
	u32 pid = le32_to_cpu(hold->pid);
	u64 inode = le64_to_cpu(hold->inode);
	struct file *file = perfnet_os_open_mapped(pid, le64_to_cpu(hold->address));

	if (!IS_ERR(file) && perfnet_os_file_has_inode(file, inode)) {
		found->file = file;
		return true;
	}
	if (!IS_ERR(file))
		perfnet_os_file_close(file);

	file = perfnet_open_regular(pid, path, false);
	return !perfnet_keep_file(&found->file, file) && perfnet_os_file_has_inode(file, inode) &&
	       perfnet_process_owns(&found->process, file);
}

bool perfnet_held_file_is_jitdump(const struct perfnet_held_file *held)
{
	return !perfnet_os_file_check(held->file) &&
	       perfnet_is_jitdump(perfnet_os_file_read, held->file, held->process.inner_pid);
}

/*
 * Whatever is wrong with the file, the answer is the same, so that it tells nothing
 * about other files. node maps its dump long before it writes to it, so an empty
 * file is held too. Only a map can lead to one: no empty file is opened by its path.
 */
int perfnet_find_jitdump(const struct perfnet_hold *hold, const char *path,
			 struct perfnet_held_file *found, struct perfnet_request *req)
{
	int err = perfnet_describe_process(le32_to_cpu(hold->pid), &found->process);

	if (err)
		return err;

	found->is_jitdump = true;
	if (perfnet_open_jitdump(hold, path, found) &&
	    (perfnet_os_file_check(found->file) == -ENODATA || perfnet_held_file_is_jitdump(found)))
		return 0;
	return perfnet_refuse(req, -EACCES, "that process has no such jitdump");
}
