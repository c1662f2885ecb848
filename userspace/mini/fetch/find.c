// SPDX-License-Identifier: GPL-2.0
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "mini/fetch/jit.h"

#define LARGEST_VDSO	(256 << 10)

long find_read(void *fd, void *to, size_t len, u64 offset)
{
	return or_errno(pread(*(int *)fd, to, len, offset));
}

int find_build_id(int fd, struct perfnet_build_id *id)
{
	return perfnet_elf_build_id(find_read, &fd, id);
}

/* Opening or reading a device, a FIFO or a file of the kernel's can do things. */
static int open_if_plain(int place, bool may_be_empty)
{
	struct statfs fs;
	struct stat st;
	int fd;

	if (place < 0)
		return place;
	if (fstat(place, &st) || !S_ISREG(st.st_mode) || (!st.st_size && !may_be_empty) ||
	    fstatfs(place, &fs) || fs.f_type == PROC_SUPER_MAGIC || fs.f_type == SYSFS_MAGIC)
		return -ENOEXEC;

	/* O_NONBLOCK, or another process's lease would keep us waiting. */
	fd = file_open(O_RDONLY | O_NONBLOCK | O_NOATIME, "/proc/self/fd/%d", place);
	return fd == -EPERM ? file_open(O_RDONLY | O_NONBLOCK, "/proc/self/fd/%d", place) : fd;
}

int find_root(u32 pid)
{
	int root = file_open(O_PATH, pid ? "/proc/%u/root" : "/", proc_live_thread(pid));

	return root == -ENOENT ? -ESRCH : root;
}

/* Neither ".." nor a link leads out of @root. With O_DIRECTORY, it only marks the place. */
int find_open_in(int root, const char *path, int flags)
{
	const struct open_how how = {
		.flags = O_PATH | O_CLOEXEC | flags,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	scoped_fd place = MIN(root, 0) ?:
			  or_errno(syscall(SYS_openat2, root, path, &how, sizeof(how)));

	return flags & O_DIRECTORY ? take_fd(&place) : open_if_plain(place, false);
}

int find_open_regular(u32 pid, const char *path, int flags)
{
	scoped_fd root = find_root(pid);

	return find_open_in(root, path, flags);
}

int find_open_mapped(u32 tid, const struct map *map)
{
	scoped_fd place = file_open(O_PATH, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, tid,
				    map->start, map->end);
	struct stat st;
	int fd;

	/* node maps its jitdump long before it writes to it. */
	if (place != -EPERM)
		return open_if_plain(place, strstr(map->name, "/jit-"));

	/* That takes privilege. Without it, the name may still lead to the file. */
	fd = find_open_regular(tid, map->name, 0);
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

int find_open_executed(u32 pid, u64 address, const u64 *inode)
{
	u32 tid = proc_live_thread(pid);
	struct lines lines;
	struct map map;
	int err = address ? find_map(tid, address, &lines, &map) : -ESTALE;
	scoped_fd fd = -1;

	if (err || !map.inode)
		return err ?: -ESTALE;

	fd = find_open_mapped(tid, &map);
	return inode && !has_inode(fd, &map, *inode) ? -ESTALE : take_fd(&fd);
}

/* Takes over @fd, which may be an error. */
static int take_elf(int fd, struct found *found)
{
	found->fd = fd;
	return MIN(fd, 0) ?: find_build_id(fd, &found->id);
}

static int find_mapped(const struct perfnet_hold *hold, struct found *found)
{
	u64 inode = le64toh(hold->inode);
	u32 pid = le32toh(hold->pid);
	int err = take_elf(find_open_executed(pid, le64toh(hold->address),
					      hold->build_id_size ? NULL : &inode), found);

	if (err || (hold->build_id_size && !perfnet_hold_names(hold, &found->id)))
		return err ?: -ESTALE;

	/* The process may have ended just now. */
	found->folder = find_root(pid);
	if (found->folder < 0)
		found->folder = find_root(0);
	return 0;
}

static int find_program(u32 pid, const char *path, struct found *found)
{
	found->folder = find_root(pid);
	return take_elf(find_open_in(found->folder, path, 0), found);
}

/* One answer for all that can be wrong, or it would tell which files exist. */
static int find_by_path(const struct perfnet_hold *hold, const char *path, struct found *found,
			struct perfnet_request *req)
{
	if (!find_program(le32toh(hold->pid), path, found) && perfnet_hold_names(hold, &found->id))
		return 0;
	return perfnet_refuse(req, -EACCES, "there is no ELF file with that build-id at that path");
}

static int check_debug_file(struct found *program, int candidate, const char *path)
{
	struct stat st;

	if (fstat(candidate, &st))
		return -errno;
	perfnet_checksum_aim(&program->checksum, st.st_dev, st.st_ino, ns_of(st.st_ctim));
	return perfnet_check_debug_file(find_read, &program->fd, &candidate, path,
					&program->checksum);
}

static int find_debug_file(const struct perfnet_hold *hold, const char *path, struct found *program,
			   struct found *found, struct perfnet_request *req)
{
	int fd = hold->pid ? find_open_regular(0, path, 0) : find_open_in(program->folder, path, 0);
	int err = take_elf(fd, found) ?: check_debug_file(program, fd, path);

	if (!err || err == -EINPROGRESS)
		return err;
	return perfnet_refuse(req, -EACCES, "there is no debug file of that program at that path");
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

int find_file(const struct perfnet_hold *hold, const char *path, struct found *base,
	      struct found *found, struct perfnet_request *req)
{
	u32 pid = le32toh(hold->pid);

	switch (le32toh(hold->kind)) {
	case PERFNET_HOLD_MAPPED:
		return find_mapped(hold, found);
	case PERFNET_HOLD_PATH:
		return find_by_path(hold, path, found, req);
	case PERFNET_HOLD_PROBED:
		return find_program(0, path, found);
	case PERFNET_HOLD_DEBUG:
		if (!base || base->folder < 0 || base->fd < 0)
			return perfnet_refuse(req, -EBADF, "no such program is held");
		return find_debug_file(hold, path, base, found, req);
	case PERFNET_HOLD_VDSO:
		return find_vdso(pid, &found->fd, &found->id);
	case PERFNET_HOLD_JIT:
		return jit_find_map(pid, found, req);
	case PERFNET_HOLD_TMP:
		return jit_find_tmp(pid, found);
	case PERFNET_HOLD_JIT_IN:
		if (!base || base->folder < 0 || base->fd >= 0)
			return perfnet_refuse(req, -EBADF, "no such folder is held");
		return jit_find_map_in(base, found, req);
	case PERFNET_HOLD_DUMP:
		return jit_find_dump(hold, path, found, req);
	default:
		return perfnet_request_malformed(req);
	}
}

void found_release(struct found *found)
{
	drop_fd(&found->fd);
	drop_fd(&found->folder);
}

int find_identify(struct perfnet_request *req)
{
	const char *path = perfnet_get_text(&req->in);
	scoped_fd fd = perfnet_request_parsed(req) ?: find_open_regular(0, path, 0);
	struct perfnet_build_id id = {};
	int err = MIN(fd, 0) ?: find_build_id(fd, &id);

	perfnet_put(&req->out, id.bytes, id.size);
	return err;
}
