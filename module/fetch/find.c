// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/uaccess.h>

#include "compat/compat.h"
#include "fetch/find.h"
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

static long read_file(void *from, void *to, size_t len, u64 offset)
{
	loff_t pos = offset;

	return kernel_read(from, to, len, &pos);
}

int perfnet_file_build_id(struct file *file, struct perfnet_build_id *id)
{
	memset(id, 0, sizeof(*id));

	if (may_hang(file))
		return -EREMOTE;

	/* kernel_read() complains about any other. */
	if (!is_plain_file(file) || !(file->f_mode & FMODE_READ) || !file->f_op->read_iter ||
	    file->f_op->read)
		return -ENOEXEC;
	return perfnet_elf_build_id(read_file, file, id);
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

struct file *perfnet_open_regular(u32 pid, const char *path, int flags)
{
	struct task_struct *task = pid ? perfnet_find_task(pid) : get_task_struct(current);
	struct file *place, *file;
	struct path root;
	bool alive;

	if (!task)
		return ERR_PTR(-ESRCH);
	alive = perfnet_process_root(task, &root);
	put_task_struct(task);
	if (!alive)
		return ERR_PTR(-ESRCH);

	/* O_PATH first: merely opening a device or a FIFO has effects. */
	place = file_open_root(&root, path, O_PATH | flags, 0);
	path_put(&root);
	if (IS_ERR(place))
		return place;

	file = is_plain_file(place) && !may_hang(place) ?
	       dentry_open(&place->f_path, O_RDONLY | O_LARGEFILE | O_NOATIME, current_cred()) :
	       ERR_PTR(-ENOEXEC);
	fput(place);
	return file;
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
static bool has_inode(struct file *file, u64 number)
{
	return file_inode(file)->i_ino == number ||
	       d_inode(file_user_path(file)->dentry)->i_ino == number;
}

static int find_mapped(const struct perfnet_hold *hold, struct perfnet_found *found,
		       struct perfnet_request *req)
{
	struct mm_struct *mm = lock_mm_of(le32_to_cpu(hold->pid));
	struct vm_area_struct *vma;
	int err;

	if (IS_ERR(mm))
		return PTR_ERR(mm);
	vma = vma_lookup(mm, le64_to_cpu(hold->address));
	if (vma && vma->vm_file && vma->vm_flags & VM_EXEC)
		found->file = get_file(vma->vm_file);
	unlock_mm(mm);

	if (!found->file ||
	    (!hold->build_id_size && !has_inode(found->file, le64_to_cpu(hold->inode))))
		return -ESTALE;

	err = perfnet_file_build_id(found->file, &found->id);
	if (err == -EREMOTE)
		return perfnet_refuse(req, err, "it is on FUSE, which the module does not read");
	if (err)
		return err;
	return hold->build_id_size && !perfnet_hold_names(hold, &found->id) ? -ESTALE : 0;
}

/* Whatever is wrong, the answer is the same: it tells nothing about other files. */
static int find_by_path(const struct perfnet_hold *hold, const char *path,
			struct perfnet_found *found, struct perfnet_request *req)
{
	struct file *file = perfnet_open_regular(le32_to_cpu(hold->pid), path, 0);
	int err = PTR_ERR_OR_ZERO(file);

	if (!err) {
		found->file = file;
		err = perfnet_file_build_id(file, &found->id);
	}
	if (err == -ENOMEM || (!err && perfnet_hold_names(hold, &found->id)))
		return err;
	return perfnet_refuse(req, -EACCES, "there is no ELF file with that build-id at that path");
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

/* /tmp is everyone's, and so is a bind mount: the file must be one that the process could read. */
static bool is_own_file(const struct file *file, kuid_t owner)
{
	const struct inode *inode = file_inode(file);

	if (inode->i_nlink > 1 || file->f_path.dentry == file->f_path.mnt->mnt_root)
		return false;
	return !uid_valid(owner) || uid_eq(inode->i_uid, owner) ||
	       (uid_eq(inode->i_uid, GLOBAL_ROOT_UID) && inode->i_mode & 0004);
}

static int find_jit_map(u32 pid, struct perfnet_found *found, struct perfnet_request *req)
{
	struct task_struct *task = perfnet_find_task(pid);
	kuid_t owner = INVALID_UID;
	struct file *file;
	pid_t inner = pid;
	char path[32];

	if (task) {
		rcu_read_lock();
		owner = __task_cred(task)->fsuid;
		if (pid_alive(task))
			inner = task_tgid_nr_ns(task, task_active_pid_ns(task));
		rcu_read_unlock();
		put_task_struct(task);
	}

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", inner);
	file = perfnet_open_regular(pid, path, O_NOFOLLOW);
	if (file == ERR_PTR(-ESRCH) && inner == pid)
		file = perfnet_open_regular(0, path, O_NOFOLLOW);
	if (IS_ERR(file))
		return PTR_ERR(file);

	found->file = file;
	if (!is_own_file(file, owner))
		return perfnet_refuse(req, -EACCES, "%s is a link, a mount, or another user's",
				      path);
	return 0;
}

int perfnet_find(const struct perfnet_hold *hold, const char *path, struct perfnet_found *found,
		 struct perfnet_request *req)
{
	switch (le32_to_cpu(hold->kind)) {
	case PERFNET_HOLD_MAPPED:
		return find_mapped(hold, found, req);
	case PERFNET_HOLD_PATH:
		return find_by_path(hold, path, found, req);
	case PERFNET_HOLD_VDSO:
		return find_vdso(le32_to_cpu(hold->pid), found);
	case PERFNET_HOLD_JIT:
		return find_jit_map(le32_to_cpu(hold->pid), found, req);
	default:
		return perfnet_request_malformed(req);
	}
}

void perfnet_found_release(struct perfnet_found *found)
{
	if (found->file)
		fput(found->file);
	perfnet_buffer_free(&found->image);
}
