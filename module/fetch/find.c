// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/uaccess.h>

#include "compat/compat.h"
#include "fetch/find.h"
#include "fetch/jit.h"
#include "loader.h"
#include "task.h"

#define LARGEST_VDSO	(256 << 10)

/* Reading a device, or a file of proc, can do things; those have no size or no exec. */
static bool is_plain_file(const struct file *file)
{
	const struct inode *inode = file_inode(file);

	return S_ISREG(inode->i_mode) && i_size_read(inode) &&
	       !(inode->i_sb->s_iflags & SB_I_NOEXEC);
}

/* Any user can serve FUSE, and no signal ends a read that the server has taken. */
static bool may_hang(const struct file *file)
{
	return !strcmp(file_inode(file)->i_sb->s_type->name, "fuse");
}

bool perfnet_is_empty_file(struct file *file)
{
	const struct inode *inode = file_inode(file);

	return S_ISREG(inode->i_mode) && !i_size_read(inode) && !may_hang(file);
}

int perfnet_check_readable(struct file *file)
{
	if (may_hang(file))
		return -EREMOTE;

	/* kernel_read() complains about any other. */
	if (!is_plain_file(file) || !(file->f_mode & FMODE_READ) || !file->f_op->read_iter ||
	    file->f_op->read)
		return -ENOEXEC;
	return 0;
}

long perfnet_read_file(void *file, void *to, size_t len, u64 offset)
{
	loff_t pos = offset;

	cond_resched();
	return kernel_read(file, to, len, &pos);
}

int perfnet_file_build_id(struct file *file, struct perfnet_build_id *id)
{
	memset(id, 0, sizeof(*id));
	return perfnet_check_readable(file) ?: perfnet_elf_build_id(perfnet_read_file, file, id);
}

static long read_image(void *from, void *to, size_t len, u64 offset)
{
	const struct perfnet_buffer *image = from;

	if (offset >= image->len)
		return 0;
	len = min_t(u64, len, image->len - offset);
	memcpy(to, image->data + offset, len);
	return len;
}

static int root_of(u32 pid, struct path *root)
{
	struct task_struct *task = pid ? perfnet_find_task(pid) : get_task_struct(current);
	bool alive;

	if (!task)
		return -ESRCH;
	alive = perfnet_process_root(task, root);
	put_task_struct(task);
	return alive ? 0 : -ESRCH;
}

struct file *perfnet_open_in(const struct path *root, const char *path, int flags)
{
	/* O_PATH first: merely opening a device or a FIFO has effects. */
	struct file *place = file_open_root(root, path, O_PATH | flags, 0);
	struct file *file;

	if (IS_ERR(place))
		return place;

	file = is_plain_file(place) && !may_hang(place) ?
	       dentry_open(&place->f_path, O_RDONLY | O_LARGEFILE | O_NOATIME, current_cred()) :
	       ERR_PTR(-ENOEXEC);
	fput(place);
	return file;
}

struct file *perfnet_open_regular(u32 pid, const char *path, int flags)
{
	struct file *file;
	struct path root;
	int err = root_of(pid, &root);

	if (err)
		return ERR_PTR(err);
	file = perfnet_open_in(&root, path, flags);
	path_put(&root);
	return file;
}

/* As a file, since the last put of a path could wait for its file system, and fput() does not. */
int perfnet_keep_folder(u32 pid, const char *path, struct perfnet_found *found)
{
	struct file *folder;
	struct path root;
	int err = root_of(pid, &root);

	if (err)
		return err;
	folder = file_open_root(&root, path, O_PATH | O_DIRECTORY, 0);
	path_put(&root);
	if (IS_ERR(folder))
		return PTR_ERR(folder);
	found->folder = folder;
	return 0;
}

static struct mm_struct *lock_mm_of(u32 pid)
{
	struct task_struct *task = perfnet_find_task(pid);
	struct mm_struct *mm = task ? perfnet_process_mm(task) : NULL;

	if (task)
		put_task_struct(task);
	if (!mm)
		return ERR_PTR(-ESRCH);
	if (mmap_read_lock_killable(mm)) {
		mmput_async(mm);
		return ERR_PTR(-EINTR);
	}
	return mm;
}

static void unlock_mm(struct mm_struct *mm)
{
	mmap_read_unlock(mm);
	mmput_async(mm);
}

/* Which of the two a record names, on overlayfs, depends on the kernel. */
bool perfnet_has_inode(struct file *file, u64 number)
{
	return file_inode(file)->i_ino == number ||
	       d_inode(file_user_path(file)->dentry)->i_ino == number;
}

struct file *perfnet_open_mapped(u32 pid, u64 address)
{
	struct mm_struct *mm = lock_mm_of(pid);
	struct file *file = ERR_PTR(-ESTALE);
	struct vm_area_struct *vma;

	if (IS_ERR(mm))
		return ERR_CAST(mm);
	vma = vma_lookup(mm, address);
	if (vma && vma->vm_file && vma->vm_flags & VM_EXEC)
		file = get_file(vma->vm_file);
	unlock_mm(mm);
	return file;
}

/* Takes over @file, which may be an error. */
static int take_elf(struct file *file, struct perfnet_found *found)
{
	if (IS_ERR(file))
		return PTR_ERR(file);
	found->file = file;
	return perfnet_file_build_id(file, &found->id);
}

static int find_mapped(const struct perfnet_hold *hold, struct perfnet_found *found,
		       struct perfnet_request *req)
{
	u32 pid = le32_to_cpu(hold->pid);
	struct file *file = perfnet_open_mapped(pid, le64_to_cpu(hold->address));
	int err;

	if (!IS_ERR(file) && !hold->build_id_size &&
	    !perfnet_has_inode(file, le64_to_cpu(hold->inode))) {
		fput(file);
		return -ESTALE;
	}

	err = take_elf(file, found);
	if (err == -EREMOTE)
		return perfnet_refuse(req, err, "it is on FUSE, which the module does not read");
	if (err)
		return err;
	if (hold->build_id_size && !perfnet_hold_names(hold, &found->id))
		return -ESTALE;

	/* The process may have ended just now. */
	return perfnet_keep_folder(pid, "/", found) ? perfnet_keep_folder(0, "/", found) : 0;
}

static int find_program(u32 pid, const char *path, struct perfnet_found *found)
{
	return perfnet_keep_folder(pid, "/", found) ?:
	       take_elf(perfnet_open_in(&found->folder->f_path, path, 0), found);
}

/* Whatever is wrong, the answer is the same: it tells nothing about other files. */
static int find_by_path(const struct perfnet_hold *hold, const char *path,
			struct perfnet_found *found, struct perfnet_request *req)
{
	int err = find_program(le32_to_cpu(hold->pid), path, found);

	if (err == -ENOMEM || (!err && perfnet_hold_names(hold, &found->id)))
		return err;
	return perfnet_refuse(req, -EACCES, "there is no ELF file with that build-id at that path");
}

static int check_debug_file(struct perfnet_found *program, struct file *candidate, const char *path)
{
	struct kstat stat;
	int err = vfs_getattr(&candidate->f_path, &stat, STATX_INO | STATX_CTIME,
			      AT_STATX_DONT_SYNC);

	if (err)
		return err;
	perfnet_checksum_aim(&program->checksum, stat.dev, stat.ino, timespec64_to_ns(&stat.ctime));
	return perfnet_check_debug_file(perfnet_read_file, program->file, candidate, path,
					&program->checksum);
}

static int find_debug_file(const struct perfnet_hold *hold, const char *path,
			   struct perfnet_found *program, struct perfnet_found *found,
			   struct perfnet_request *req)
{
	struct file *file = hold->pid ? perfnet_open_regular(0, path, 0) :
					perfnet_open_in(&program->folder->f_path, path, 0);
	int err = take_elf(file, found) ?: check_debug_file(program, file, path);

	if (!err || err == -ENOMEM || err == -EINPROGRESS)
		return err;
	return perfnet_refuse(req, -EACCES, "there is no debug file of that program at that path");
}

static size_t locate_vdso(struct mm_struct *mm, unsigned long *start)
{
	struct vm_area_struct *vma = vma_lookup(mm, (unsigned long)mm->context.vdso);

	if (!vma || vma->vm_file || strcmp(perfnet_vma_name(vma), "[vdso]"))
		return 0;
	*start = vma->vm_start;
	return min_t(size_t, vma->vm_end - vma->vm_start, LARGEST_VDSO);
}

static int copy_own_vdso(struct perfnet_buffer *image)
{
	unsigned long start;
	size_t len;

	perfnet_loader_enter();
	mmap_read_lock(current->mm);
	len = locate_vdso(current->mm, &start);
	mmap_read_unlock(current->mm);
	if (len && perfnet_reserve(image, len) &&
	    !copy_from_user(image->data, (void __user *)start, len))
		image->len = len;
	perfnet_loader_leave();
	return image->error;
}

static int copy_vdso_of(u32 pid, struct perfnet_buffer *image)
{
	struct mm_struct *mm = lock_mm_of(pid);
	struct task_struct *task;
	unsigned long start;
	size_t len;

	if (IS_ERR(mm))
		return PTR_ERR(mm);
	len = locate_vdso(mm, &start);
	unlock_mm(mm);

	task = perfnet_find_task(pid);
	if (!task)
		return -ESRCH;
	if (len && perfnet_reserve(image, len) &&
	    access_process_vm(task, start, image->data, len, 0) == len)
		image->len = len;
	put_task_struct(task);
	return image->error;
}

static int find_vdso(u32 pid, struct perfnet_found *found)
{
	return (pid ? copy_vdso_of(pid, &found->image) : copy_own_vdso(&found->image)) ?:
	       perfnet_elf_build_id(read_image, &found->image, &found->id);
}

int perfnet_find(const struct perfnet_hold *hold, const char *path, struct perfnet_found *base,
		 struct perfnet_found *found, struct perfnet_request *req)
{
	u32 pid = le32_to_cpu(hold->pid);

	switch (le32_to_cpu(hold->kind)) {
	case PERFNET_HOLD_MAPPED:
		return find_mapped(hold, found, req);
	case PERFNET_HOLD_PATH:
		return find_by_path(hold, path, found, req);
	case PERFNET_HOLD_PROBED:
		return find_program(0, path, found);
	case PERFNET_HOLD_DEBUG:
		if (!base || !base->folder || !base->file)
			return perfnet_refuse(req, -EBADF, "no such program is held");
		return find_debug_file(hold, path, base, found, req);
	case PERFNET_HOLD_VDSO:
		return find_vdso(pid, found);
	case PERFNET_HOLD_JIT:
		return perfnet_find_jit_map(pid, found, req);
	case PERFNET_HOLD_TMP:
		return perfnet_find_tmp(pid, found);
	case PERFNET_HOLD_JIT_IN:
		if (!base || !base->folder || base->file)
			return perfnet_refuse(req, -EBADF, "no such folder is held");
		return perfnet_find_jit_map_in(base, found, req);
	case PERFNET_HOLD_DUMP:
		return perfnet_find_jitdump(hold, path, found, req);
	default:
		return perfnet_request_malformed(req);
	}
}

void perfnet_found_release(struct perfnet_found *found)
{
	if (found->file)
		fput(found->file);
	if (found->folder)
		fput(found->folder);
	perfnet_buffer_free(&found->image);
}
