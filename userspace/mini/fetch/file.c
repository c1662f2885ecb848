// SPDX-License-Identifier: GPL-2.0
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "core/conn.h"
#include "core/find.h"
#include "mini/fetch/file.h"

struct perfnet_chunk {
	size_t len;
	u8 bytes[];
};

struct file *file_from_fd(int fd)
{
	struct file *file = fd < 0 ? NULL : calloc(1, sizeof(*file));
	int err = fd < 0 ? fd : -ENOMEM;

	if (!file) {
		drop_fd(&fd);
		return ERR_PTR(err);
	}
	file->fd = fd;
	return file;
}

static struct file *file_with_inode(int fd)
{
	struct file *file = file_from_fd(fd);
	struct stat st;

	if (!IS_ERR(file) && !fstat(fd, &st)) {
		file->device = st.st_dev;
		file->inode = st.st_ino;
	}
	return file;
}

/* Opens an O_PATH @place for reading. With a device, a FIFO or a file of proc, that has effects. */
static int reopen_if_plain(int place, bool may_be_empty)
{
	struct statfs fs;
	struct stat st;
	int fd;

	if (place < 0)
		return place;
	if (fstat(place, &st) || !S_ISREG(st.st_mode) || (!st.st_size && !may_be_empty) ||
	    fstatfs(place, &fs) || fs.f_type == PROC_SUPER_MAGIC || fs.f_type == SYSFS_MAGIC)
		return -ENOEXEC;

	/* Without O_NONBLOCK, another process's lease would keep us waiting. */
	fd = file_open(O_RDONLY | O_NONBLOCK | O_NOATIME, "/proc/self/fd/%d", place);
	return fd == -EPERM ? file_open(O_RDONLY | O_NONBLOCK, "/proc/self/fd/%d", place) : fd;
}

static int open_path_in(int root, const char *path, int flags)
{
	const struct open_how how = {
		.flags = O_PATH | O_CLOEXEC | flags,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};

	return or_errno(syscall(SYS_openat2, root, path, &how, sizeof(how)));
}

struct file *perfnet_os_open_folder(u32 pid, const char *path)
{
	scoped_fd root = file_open(O_PATH, pid ? "/proc/%u/root" : "/", proc_live_thread(pid));

	if (root < 0)
		return ERR_PTR(root == -ENOENT ? -ESRCH : root);
	return file_with_inode(strcmp(path, "/") != 0 ? open_path_in(root, path, O_DIRECTORY) :
							take_fd(&root));
}

struct file *perfnet_os_open_subfolder(struct file *folder, const char *name)
{
	return file_with_inode(open_path_in(folder->fd, name, O_DIRECTORY | O_NOFOLLOW));
}

struct file *perfnet_os_open_in(struct file *folder, const char *path, bool follow_last_link)
{
	scoped_fd place = open_path_in(folder->fd, path, follow_last_link ? 0 : O_NOFOLLOW);

	return file_with_inode(reopen_if_plain(place, false));
}

struct file *file_open_map(u32 tid, const struct map *map)
{
	scoped_fd place = file_open(O_PATH, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, tid,
				    map->start, map->end);
	struct file *file;

	/* node maps its jitdump long before it writes to it. */
	if (place != -EPERM)
		return file_with_inode(reopen_if_plain(place, strstr(map->name, "/jit-")));

	/* map_files takes privilege. Without that, the map's name may still lead to the file. */
	file = perfnet_open_regular(tid, map->name, true);
	if (IS_ERR(file) || file->inode == map->inode)
		return file;
	perfnet_os_file_close(file);
	return ERR_PTR(-ESTALE);
}

struct file *perfnet_os_open_cgroup(const char *path)
{
	return file_with_inode(file_open(O_RDONLY | O_DIRECTORY, "%s", path));
}

void perfnet_os_file_close(struct file *file)
{
	close(file->fd);
	free(file);
}

/* Only plain files are ever opened for reading. */
int perfnet_os_file_check(struct file *file)
{
	return lseek(file->fd, 0, SEEK_END) ? 0 : -ENODATA;
}

int perfnet_os_file_stat(struct file *file, struct perfnet_file_stat *stat)
{
	struct statx st;

	if (statx(file->fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &st))
		return -errno;

	*stat = (struct perfnet_file_stat) {
		.device = file->device,
		.inode = file->inode,
		.size = st.stx_size,
		.allocated = st.stx_blocks * 512,
		.mtime = st.stx_mtime.tv_sec * NS_PER_S + st.stx_mtime.tv_nsec,
		.ctime = st.stx_ctime.tv_sec * NS_PER_S + st.stx_ctime.tv_nsec,
		.uid = st.stx_uid,
		.mode = st.stx_mode,
		.nlink = st.stx_nlink,
		.is_mount = st.stx_attributes & STATX_ATTR_MOUNT_ROOT,
	};
	return 0;
}

/* A process cannot see the layers of an overlay. */
struct perfnet_fs perfnet_os_file_fs(struct file *file)
{
	struct statfs fs;

	return (struct perfnet_fs) { file->device, fstatfs(file->fd, &fs) ? 0 : fs.f_type };
}

struct perfnet_space perfnet_os_file_space(struct file *file)
{
	struct statfs fs;

	if (fstatfs(file->fd, &fs))
		return (struct perfnet_space) {};
	return (struct perfnet_space) {
		.size = (u64)fs.f_blocks * fs.f_frsize,
		.free = (u64)fs.f_bavail * fs.f_frsize,
	};
}

bool perfnet_os_file_same(struct file *a, struct file *b)
{
	return a->inode && a->inode == b->inode && a->device == b->device;
}

bool perfnet_os_file_has_inode(struct file *file, u64 number)
{
	return number && (file->inode == number || file->mapped_inode == number);
}

/* On overlayfs and btrfs a process sees another device than perf does, so nothing matches. */
bool perfnet_os_file_is_inode(struct file *file, u64 number, const struct perfnet_mapping *mapping)
{
	return file->inode == number &&
	       file->device == makedev(le32toh(mapping->major), le32toh(mapping->minor));
}

long perfnet_os_file_read(void *file, void *to, size_t len, u64 offset)
{
	return or_errno(pread(((struct file *)file)->fd, to, len, offset));
}

struct perfnet_chunk *perfnet_os_file_chunk(struct file *file, u64 offset, size_t len)
{
	struct perfnet_chunk *chunk = malloc(sizeof(*chunk) + len);
	long got = chunk ? perfnet_os_file_read(file, chunk->bytes, len, offset) : -ENOMEM;

	if (got < 0) {
		free(chunk);
		return ERR_PTR(got);
	}
	chunk->len = got;
	return chunk;
}

int perfnet_os_send_chunk(struct perfnet_conn *conn, struct perfnet_chunk *chunk)
{
	int err = perfnet_conn_send(conn, PERFNET_FILE, chunk->bytes, chunk->len, false);

	free(chunk);
	return err;
}
