// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>

#include "mini/fetch/jit.h"

/* Its first line is "monotonic SECONDS NANOSECONDS". */
static u64 clock_offset_of(u32 pid)
{
	char text[128], *next = text;
	u64 seconds;

	file_text(text, sizeof(text), "/proc/%u/timens_offsets", pid);
	next_word(&next);
	seconds = strtoll(next, &next, 10);
	return seconds * NS_PER_S + strtoull(next, NULL, 10);
}

/* A process that is gone leaves @process as if it had been in our pid namespace. */
static int describe_process(u32 pid, struct process *process)
{
	long long inner = proc_status(pid, "NStgid", INT_MAX - 1);
	struct task task = {};
	bool alive = proc_task(pid, &task);

	*process = (struct process) {
		.owner = proc_status(pid, "Uid", 3),	/* the one for files */
		.pid = pid,
		.inner_pid = inner > 0 ? inner : pid,
		.started = task.started,
		.clock_offset = clock_offset_of(pid),
	};
	return alive && process->owner >= 0 ? 0 : -ESRCH;
}

/* Anyone can write to /tmp. The file must be one that the process could have read itself. */
static bool is_own_file(int fd, long long owner)
{
	struct statx st;

	if (statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &st) || st.stx_nlink > 1 ||
	    st.stx_attributes & STATX_ATTR_MOUNT_ROOT)
		return false;
	return owner < 0 || st.stx_uid == owner || (!st.stx_uid && st.stx_mode & 0004);
}

/* Takes over @fd, which may be an error. */
static int take_map(int fd, const struct process *process, struct found *found,
		    struct perfnet_request *req)
{
	found->fd = fd;
	if (fd >= 0 && !is_own_file(fd, process->owner))
		return perfnet_refuse(req, -EACCES,
				      "/tmp/perf-%u.map is a link, a mount, or another user's",
				      process->inner_pid);
	return MIN(fd, 0);
}

int jit_find_map(u32 pid, struct found *found, struct perfnet_request *req)
{
	struct process process;
	char path[32];
	int fd;

	describe_process(pid, &process);
	snprintf(path, sizeof(path), "/tmp/perf-%u.map", process.inner_pid);
	fd = find_open_regular(pid, path, O_NOFOLLOW);
	if (fd == -ESRCH && process.inner_pid == pid)
		fd = find_open_regular(0, path, O_NOFOLLOW);
	return take_map(fd, &process, found, req);
}

int jit_find_tmp(u32 pid, struct found *found)
{
	found->folder = describe_process(pid, &found->process) ?:
			find_open_regular(pid, "/tmp", O_DIRECTORY);
	return MIN(found->folder, 0);
}

int jit_find_map_in(struct found *tmp, struct found *found, struct perfnet_request *req)
{
	struct process now;
	char name[32];

	/* A server may have dropped its privileges since. */
	if (!describe_process(tmp->process.pid, &now) && now.started == tmp->process.started)
		tmp->process.owner = now.owner;

	snprintf(name, sizeof(name), "perf-%u.map", tmp->process.inner_pid);
	return take_map(find_open_in(tmp->folder, name, O_NOFOLLOW), &tmp->process, found, req);
}

/* A runtime maps its dump only so that a recording names it, and some unmap it at once. */
static bool open_dump(const struct perfnet_hold *hold, const char *path, struct found *found)
{
	u64 inode = le64toh(hold->inode);
	u32 pid = le32toh(hold->pid);
	struct stat st;

	found->fd = find_open_executed(pid, le64toh(hold->address), &inode);
	if (found->fd >= 0)
		return true;

	found->fd = find_open_regular(pid, path, O_NOFOLLOW);
	return found->fd >= 0 && !fstat(found->fd, &st) && st.st_ino == inode &&
	       is_own_file(found->fd, found->process.owner);
}

/* One answer for all that can be wrong with the file, so that it tells nothing about others. */
int jit_find_dump(const struct perfnet_hold *hold, const char *path, struct found *found,
		  struct perfnet_request *req)
{
	int err = describe_process(le32toh(hold->pid), &found->process);

	found->is_jitdump = true;
	if (err || (open_dump(hold, path, found) &&
		    (!lseek(found->fd, 0, SEEK_END) ||
		     perfnet_is_jitdump(find_read, &found->fd, found->process.inner_pid))))
		return err;
	return perfnet_refuse(req, -EACCES, "that process has no such jitdump");
}
