// SPDX-License-Identifier: GPL-2.0
/* The core's files: opening, checking and reading what belongs to other processes. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/mount.h>
#include <linux/sched/task.h>
#include <linux/statfs.h>

#include "base/task.h"
#include "compat/compat.h"
#include "core/os.h"

/* Any user can serve FUSE, and no signal ends a read that the server has taken. */
static bool perfnet_file_may_hang(const struct file *file)
{
	return !strcmp(file_inode(file)->i_sb->s_type->name, "fuse");
}

/* Reading a device or a file of proc can have effects. Those have no size, or cannot be run. */
static int perfnet_file_check_inode(const struct file *file)
{
	const struct inode *inode = file_inode(file);

	if (perfnet_file_may_hang(file))
		return -EREMOTE;
	if (!S_ISREG(inode->i_mode))
		return -ENOEXEC;
	if (!i_size_read(inode))
		return -ENODATA;
	return inode->i_sb->s_iflags & SB_I_NOEXEC ? -ENOEXEC : 0;
}

int perfnet_os_file_check(struct file *file)
{
	/* kernel_read() warns about any other file. */
	bool readable = file->f_mode & FMODE_READ && file->f_op->read_iter && !file->f_op->read;

	return perfnet_file_check_inode(file) ?: readable ? 0 : -ENOEXEC;
}

long perfnet_os_file_read(void *file, void *to, size_t len, u64 offset)
{
	loff_t pos = offset;

	cond_resched();
	return kernel_read(file, to, len, &pos);
}

/* It is kept as a file, since the last put of a path can wait for its file system. */
struct file *perfnet_os_open_folder(u32 pid, const char *path)
{
	struct task_struct *task = pid ? perfnet_find_task(pid) : get_task_struct(current);
	struct file *folder = ERR_PTR(-ESRCH);
	struct path root;

	if (!task)
		return folder;
	if (perfnet_process_root(task, &root)) {
		folder = perfnet_open_under(&root, path, O_PATH | O_DIRECTORY);
		path_put(&root);
	}
	put_task_struct(task);
	return folder;
}

struct file *perfnet_os_open_subfolder(struct file *folder, const char *name)
{
	return perfnet_open_under(&folder->f_path, name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
}

struct file *perfnet_os_open_in(struct file *folder, const char *path, bool follow_last_link)
{
	/* O_PATH comes first, since merely opening a device or a FIFO has effects. */
	int flags = O_PATH | (follow_last_link ? 0 : O_NOFOLLOW);
	struct file *place = perfnet_open_under(&folder->f_path, path, flags);
	struct file *file;

	if (IS_ERR(place))
		return place;

	file = perfnet_file_check_inode(place) ? ERR_PTR(-ENOEXEC) :
	       dentry_open(&place->f_path, O_RDONLY | O_LARGEFILE | O_NOATIME, current_cred());
	fput(place);
	return file;
}

struct file *perfnet_os_open_cgroup(const char *path)
{
	return filp_open(path, O_RDONLY | O_DIRECTORY, 0);
}

void perfnet_os_file_close(struct file *file)
{
	fput(file);
}

int perfnet_os_file_stat(struct file *file, struct perfnet_file_stat *stat)
{
	const struct inode *inode = file_inode(file);
	struct kstat attr;
	int err = vfs_getattr(&file->f_path, &attr, STATX_BASIC_STATS, AT_STATX_DONT_SYNC);

	if (err)
		return err;

	*stat = (struct perfnet_file_stat) {
		.device = attr.dev,
		.inode = attr.ino,
		.size = attr.size,
		.allocated = attr.blocks * 512,
		.mtime = timespec64_to_ns(&attr.mtime),
		.ctime = timespec64_to_ns(&attr.ctime),
		.uid = __kuid_val(inode->i_uid),
		.mode = inode->i_mode,
		.nlink = inode->i_nlink,
		.is_mount = file->f_path.dentry == file->f_path.mnt->mnt_root,
	};
	return 0;
}

struct perfnet_fs perfnet_os_file_fs(struct file *file)
{
	const struct super_block *sb = d_real_inode(file->f_path.dentry)->i_sb;

	return (struct perfnet_fs) { sb->s_dev, sb->s_magic };
}

struct perfnet_space perfnet_os_file_space(struct file *file)
{
	struct kstatfs fs;

	if (vfs_statfs(&file->f_path, &fs))
		return (struct perfnet_space) {};
	return (struct perfnet_space) { fs.f_blocks * fs.f_frsize, fs.f_bavail * fs.f_frsize };
}

bool perfnet_os_file_is_mapped(struct file *file, u32 pid, u64 address)
{
	return mapping_mapped(d_real_inode(file->f_path.dentry)->i_mapping);
}

/* Two mounts of one folder can have different mounts beneath them. */
bool perfnet_os_file_same(struct file *a, struct file *b)
{
	if (S_ISDIR(file_inode(a)->i_mode))
		return path_equal(&a->f_path, &b->f_path);
	return file_inode(a) == file_inode(b);
}

/* A record of such a kernel describes the file of overlayfs's layer. */
bool perfnet_os_file_is_inode(struct file *file, u64 number, const struct perfnet_mapping *mapping)
{
	const struct inode *inode = d_real_inode(file->f_path.dentry);

	return inode->i_ino == number && inode->i_generation == le64_to_cpu(mapping->generation) &&
	       MAJOR(inode->i_sb->s_dev) == le32_to_cpu(mapping->major) &&
	       MINOR(inode->i_sb->s_dev) == le32_to_cpu(mapping->minor);
}

bool perfnet_os_file_has_inode(struct file *file, u64 number)
{
	return file_inode(file)->i_ino == number ||
	       d_inode(file_user_path(file)->dentry)->i_ino == number;
}
