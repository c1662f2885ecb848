// SPDX-License-Identifier: GPL-2.0
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "mini/fetch/find.h"

#define LARGEST_VDSO	(256 << 10)

static long read_at(void *fd, void *to, size_t len, u64 offset)
{
	return or_errno(pread(*(int *)fd, to, len, offset));
}

int find_build_id(int fd, struct perfnet_build_id *id)
{
	return perfnet_elf_build_id(read_at, &fd, id);
}

/* Opening or reading a device, a FIFO or a file of the kernel's can do things. */
static int open_if_plain(int place)
{
	struct statfs fs;
	struct stat st;
	int fd;

	if (place < 0)
		return place;
	if (fstat(place, &st) || !S_ISREG(st.st_mode) || !st.st_size || fstatfs(place, &fs) ||
	    fs.f_type == PROC_SUPER_MAGIC || fs.f_type == SYSFS_MAGIC)
		return -ENOEXEC;

	/* O_NONBLOCK, or another process's lease would keep us waiting. */
	fd = file_open(O_RDONLY | O_NONBLOCK | O_NOATIME, "/proc/self/fd/%d", place);
	return fd == -EPERM ? file_open(O_RDONLY | O_NONBLOCK, "/proc/self/fd/%d", place) : fd;
}

/* Neither ".." nor a link leads out of @pid's root. For pid 0, that is ours. */
static int open_in_root(u32 pid, const char *path, int flags)
{
	const struct open_how how = {
		.flags = O_PATH | O_CLOEXEC | flags,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	scoped_fd root = file_open(O_PATH, pid ? "/proc/%u/root" : "/", proc_live_thread(pid));
	scoped_fd place = -1;

	if (root < 0)
		return root == -ENOENT ? -ESRCH : root;
	place = or_errno(syscall(SYS_openat2, root, path, &how, sizeof(how)));
	return open_if_plain(place);
}

int find_open_mapped(u32 tid, const struct map *map)
{
	scoped_fd place = file_open(O_PATH, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, tid,
				    map->start, map->end);
	struct stat st;
	int fd;

	if (place != -EPERM)
		return open_if_plain(place);

	/* That takes privilege. Without it, the name may still lead to the file. */
	fd = open_in_root(tid, map->name, 0);
	if (fd < 0 || (!fstat(fd, &st) && st.st_ino == map->inode))
		return fd;
	close(fd);
	return -ESTALE;
}

/* The executable map at @address, or with an @address of 0 the vDSO. */
static int find_map(u32 tid, u64 address, struct lines *lines, struct map *map)
{
	scoped_fd fd = file_open(O_RDONLY, "/proc/%u/maps", tid);

	if (fd < 0)
		return fd == -ENOENT ? -ESRCH : fd;

	for (lines_init(lines, fd); proc_next_map(lines, map);) {
		if (address ? address >= map->start && address < map->end :
			      !map->inode && !strcmp(map->name, "[vdso]"))
			return map->prot & PROT_EXEC ? 0 : -ESTALE;
	}
	return -ESTALE;
}

/* Which inode a record names, on overlayfs, depends on the kernel. */
static bool has_inode(int fd, const struct map *map, u64 inode)
{
	struct stat st;

	return map->inode == inode || (!fstat(fd, &st) && st.st_ino == inode);
}

static int find_mapped(const struct perfnet_hold *hold, int *fd, struct perfnet_build_id *id)
{
	u32 tid = proc_live_thread(le32toh(hold->pid));
	struct lines lines;
	struct map map;
	int err = find_map(tid, le64toh(hold->address), &lines, &map);

	if (err || !map.inode)
		return err ?: -ESTALE;

	*fd = find_open_mapped(tid, &map);
	if (!hold->build_id_size && !has_inode(*fd, &map, le64toh(hold->inode)))
		return -ESTALE;

	err = MIN(*fd, 0) ?: find_build_id(*fd, id);
	return !err && hold->build_id_size && !perfnet_hold_names(hold, id) ? -ESTALE : err;
}

/* One answer for all that can be wrong, or it would tell which files exist. */
static int find_by_path(const struct perfnet_hold *hold, const char *path, int *fd,
			struct perfnet_build_id *id, struct perfnet_request *req)
{
	*fd = open_in_root(le32toh(hold->pid), path, 0);
	if (*fd >= 0 && !find_build_id(*fd, id) && perfnet_hold_names(hold, id))
		return 0;
	return perfnet_refuse(req, -EACCES, "there is no ELF file with that build-id at that path");
}

/* The memory is opened first: after an exec it reads as empty, never as the new program's. */
static int find_vdso(u32 pid, int *fd, struct perfnet_build_id *id)
{
	u32 tid = pid ? proc_live_thread(pid) : (u32)getpid();
	scoped_fd memory = file_open(O_RDONLY, "/proc/%u/mem", tid);
	struct lines lines;
	struct map map;
	int err = find_map(tid, 0, &lines, &map) ?: MIN(memory, 0);

	if (err)
		return err;

	*fd = or_errno(memfd_create("vdso", MFD_CLOEXEC));
	for (u64 at = map.start; *fd >= 0 && at < MIN(map.end, map.start + LARGEST_VDSO);) {
		char page[4096];

		if (pread(memory, page, sizeof(page), at) != sizeof(page))
			return -ESRCH;
		if (write(*fd, page, sizeof(page)) != sizeof(page))
			return -ENOMEM;
		at += sizeof(page);
	}
	return MIN(*fd, 0) ?: find_build_id(*fd, id);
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

static int find_jit_map(u32 pid, int *fd, struct perfnet_request *req)
{
	long long owner = proc_status(pid, "Uid", 3);	/* the one for files */
	long long inner = proc_status(pid, "NStgid", INT_MAX - 1);
	char path[40];

	inner = inner > 0 ? inner : pid;
	snprintf(path, sizeof(path), "/tmp/perf-%lld.map", inner);
	*fd = open_in_root(pid, path, O_NOFOLLOW);
	if (*fd == -ESRCH && inner == pid)
		*fd = open_in_root(0, path, O_NOFOLLOW);

	if (*fd >= 0 && !is_own_file(*fd, owner))
		return perfnet_refuse(req, -EACCES, "%s is a link, a mount, or another user's",
				      path);
	return MIN(*fd, 0);
}

int find_file(const struct perfnet_hold *hold, const char *path, struct perfnet_build_id *id,
	      struct perfnet_request *req)
{
	int err, fd = -1;

	switch (le32toh(hold->kind)) {
	case PERFNET_HOLD_MAPPED:
		err = find_mapped(hold, &fd, id);
		break;
	case PERFNET_HOLD_PATH:
		err = find_by_path(hold, path, &fd, id, req);
		break;
	case PERFNET_HOLD_VDSO:
		err = find_vdso(le32toh(hold->pid), &fd, id);
		break;
	case PERFNET_HOLD_JIT:
		err = find_jit_map(le32toh(hold->pid), &fd, req);
		break;
	default:
		err = perfnet_request_malformed(req);
	}
	if (err)
		drop_fd(&fd);
	return err ?: fd;
}

int find_identify(struct perfnet_request *req)
{
	const char *path = perfnet_get_text(&req->in);
	scoped_fd fd = perfnet_request_parsed(req) ?: open_in_root(0, path, 0);
	struct perfnet_build_id id = {};
	int err = MIN(fd, 0) ?: find_build_id(fd, &id);

	perfnet_put(&req->out, id.bytes, id.size);
	return err;
}
