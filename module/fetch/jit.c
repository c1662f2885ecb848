// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/mount.h>
#include <linux/nsproxy.h>
#include <linux/sched/task.h>
#include <linux/time_namespace.h>

#include "fetch/jit.h"
#include "task.h"

static s64 clock_offset_of(struct task_struct *task)
{
	s64 offset = 0;

#ifdef CONFIG_TIME_NS
	task_lock(task);
	if (task->nsproxy)
		offset = timespec64_to_ns(&task->nsproxy->time_ns->offsets.monotonic);
	task_unlock(task);
#endif
	return offset;
}

/* A process that is gone leaves @process as if it had been in the first pid namespace. */
static int describe_process(u32 pid, struct perfnet_process *process)
{
	struct task_struct *task = perfnet_find_task(pid);
	bool alive;

	*process = (struct perfnet_process) { .owner = INVALID_UID, .pid = pid, .inner_pid = pid };
	if (!task)
		return -ESRCH;

	rcu_read_lock();
	process->owner = __task_cred(task)->fsuid;
	alive = pid_alive(task);
	if (alive)
		process->inner_pid = task_tgid_nr_ns(task, task_active_pid_ns(task));
	rcu_read_unlock();

	process->started = task->start_boottime;
	process->clock_offset = clock_offset_of(task);
	put_task_struct(task);
	return alive ? 0 : -ESRCH;
}

/* /tmp is everyone's, and so is a bind mount: the file must be one that the process could read. */
static bool is_own_file(const struct file *file, kuid_t owner)
{
	const struct inode *inode = file_inode(file);

	if (inode->i_nlink > 1 || file->f_path.dentry == file->f_path.mnt->mnt_root)
		return false;
	return !uid_valid(owner) || uid_eq(inode->i_uid, owner) ||
	       (uid_eq(inode->i_uid, GLOBAL_ROOT_UID) && inode->i_mode & 0004);
}

/* Takes over @file, which may be an error. */
static int take_map(struct file *file, const struct perfnet_process *process,
		    struct perfnet_found *found, struct perfnet_request *req)
{
	if (IS_ERR(file))
		return PTR_ERR(file);

	found->file = file;
	if (!is_own_file(file, process->owner))
		return perfnet_refuse(req, -EACCES,
				      "/tmp/perf-%d.map is a link, a mount, or another user's",
				      process->inner_pid);
	return 0;
}

int perfnet_find_jit_map(u32 pid, struct perfnet_found *found, struct perfnet_request *req)
{
	struct perfnet_process process;
	struct file *file;
	char path[32];

	describe_process(pid, &process);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", process.inner_pid);
	file = perfnet_open_regular(pid, path, O_NOFOLLOW);
	if (file == ERR_PTR(-ESRCH) && process.inner_pid == pid)
		file = perfnet_open_regular(0, path, O_NOFOLLOW);
	return take_map(file, &process, found, req);
}

int perfnet_find_tmp(u32 pid, struct perfnet_found *found)
{
	return describe_process(pid, &found->process) ?: perfnet_keep_folder(pid, "/tmp", found);
}

int perfnet_find_jit_map_in(struct perfnet_found *tmp, struct perfnet_found *found,
			    struct perfnet_request *req)
{
	struct perfnet_process now;
	char name[32];

	/* A server may have dropped its privileges since. */
	if (!describe_process(tmp->process.pid, &now) && now.started == tmp->process.started)
		tmp->process.owner = now.owner;

	snprintf(name, sizeof(name), "perf-%d.map", tmp->process.inner_pid);
	return take_map(perfnet_open_in(&tmp->folder->f_path, name, O_NOFOLLOW), &tmp->process,
			found, req);
}

/* A runtime maps its dump only so that a recording names it, and some unmap it at once. */
static int open_jitdump(const struct perfnet_hold *hold, const char *path,
			struct perfnet_found *found)
{
	u32 pid = le32_to_cpu(hold->pid);
	u64 inode = le64_to_cpu(hold->inode);
	struct file *file = perfnet_open_mapped(pid, le64_to_cpu(hold->address));

	if (!IS_ERR(file) && perfnet_has_inode(file, inode)) {
		found->file = file;
		return 0;
	}
	if (!IS_ERR(file))
		fput(file);

	file = perfnet_open_regular(pid, path, O_NOFOLLOW);
	if (IS_ERR(file))
		return PTR_ERR(file);
	found->file = file;
	return perfnet_has_inode(file, inode) && is_own_file(file, found->process.owner) ?
	       0 : -EACCES;
}

bool perfnet_found_is_jitdump(const struct perfnet_found *found)
{
	return !perfnet_check_readable(found->file) &&
	       perfnet_is_jitdump(perfnet_read_file, found->file, found->process.inner_pid);
}

/*
 * One answer for all that can be wrong with the file, so that it tells nothing
 * about others. node maps its dump long before it writes to it, so an empty file
 * is held too. Only a map leads to one: no empty file is opened by its path.
 */
int perfnet_find_jitdump(const struct perfnet_hold *hold, const char *path,
			 struct perfnet_found *found, struct perfnet_request *req)
{
	int err = describe_process(le32_to_cpu(hold->pid), &found->process);

	if (err)
		return err;

	found->is_jitdump = true;
	if (!open_jitdump(hold, path, found) &&
	    (perfnet_is_empty_file(found->file) || perfnet_found_is_jitdump(found)))
		return 0;
	return perfnet_refuse(req, -EACCES, "that process has no such jitdump");
}
