// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/mount.h>
#include <linux/pid_namespace.h>
#include <linux/proc_fs.h>
#include <linux/uaccess.h>

#include "base/loader.h"
#include "compat/compat.h"
#include "core/os.h"
#include "fetch/meta.h"

static struct {
	const char *prefix;
	const char *type;
	bool wanted;
	struct vfsmount *mount;
} trees[] = {
	{ "proc/", "proc", true },
	{ "sys/", "sysfs", true },
	{ "tracing/", "tracefs", IS_ENABLED(CONFIG_TRACING) },
};

static struct vfsmount *perfnet_meta_mount(const char *name)
{
	struct file_system_type *type = get_fs_type(name);
	struct vfsmount *mount;

	if (!type)
		return ERR_PTR(-ENODEV);
	mount = kern_mount(type);
	module_put(type->owner);
	return mount;
}

int perfnet_meta_init(void)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(trees); i++) {
		struct vfsmount *tree = trees[i].wanted ? perfnet_meta_mount(trees[i].type) : NULL;

		/* A kernel can have tracing, and be told not to offer it. */
		if (IS_ERR(tree) &&
		    (tree == ERR_PTR(-ENOMEM) || strcmp(trees[i].type, "tracefs"))) {
			perfnet_meta_exit();
			return PTR_ERR(tree);
		}
		trees[i].mount = IS_ERR(tree) ? NULL : tree;
	}
	return 0;
}

void perfnet_meta_exit(void)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(trees); i++) {
		if (trees[i].mount)
			kern_unmount(trees[i].mount);
	}
}

struct pid_namespace *perfnet_meta_pid_ns(void)
{
	return proc_pid_ns(trees[0].mount->mnt_sb);
}

static struct file *perfnet_meta_open(const char *path, int flags)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(trees); i++) {
		size_t len = str_has_prefix(path, trees[i].prefix);
		struct path root = { .mnt = trees[i].mount };

		if (len && root.mnt) {
			root.dentry = root.mnt->mnt_root;
			return perfnet_open_under(&root, path + len, flags);
		}
	}
	return ERR_PTR(-ENOENT);
}

/*
 * Most of tracefs has only the method that takes a user pointer, and for that the
 * caller must be a kernel thread. insmod reads only a sysctl, which has the other.
 */
static ssize_t perfnet_meta_read_some(struct file *file, void *to, size_t len, loff_t *pos)
{
	void __user *scratch;
	ssize_t got;

	if (!file->f_op->read)
		return file->f_op->read_iter ? kernel_read(file, to, len, pos) : -EINVAL;

	scratch = perfnet_loader_enter();
	got = file->f_op->read(file, scratch, len, pos);
	if (got > 0 && copy_from_user(to, scratch, got))
		got = -EFAULT;
	perfnet_loader_leave();
	return got;
}

int perfnet_os_meta_append(const char *path, const char *line, struct perfnet_request *req)
{
	struct file *file = perfnet_meta_open(path, O_WRONLY | O_APPEND);
	size_t len = strlen(line);
	void __user *scratch;
	loff_t pos = 0;
	ssize_t ret;

	if (IS_ERR(file))
		return file == ERR_PTR(-ENOENT) ? -ENODEV : PTR_ERR(file);

	scratch = perfnet_loader_enter();
	if (len > PERFNET_SCRATCH_SIZE || !file->f_op->write)
		ret = -EINVAL;
	else if (copy_to_user(scratch, line, len))
		ret = -ENOMEM;
	else
		ret = file->f_op->write(file, scratch, len, &pos);
	perfnet_loader_leave();
	filp_close(file, NULL);
	return min_t(ssize_t, ret, 0);
}

int perfnet_os_meta_read(const char *path, struct perfnet_buffer *out, struct perfnet_request *req)
{
	struct file *file = perfnet_meta_open(path, O_RDONLY);
	loff_t pos = 0;
	ssize_t got;

	if (IS_ERR(file))
		return PTR_ERR(file);

	do {
		void *room = perfnet_reserve(out, PERFNET_SCRATCH_SIZE);

		got = room ? perfnet_meta_read_some(file, room, PERFNET_SCRATCH_SIZE, &pos) : 0;
		out->len += max_t(ssize_t, got, 0);
		cond_resched();
	} while (got > 0);
	filp_close(file, NULL);
	return got ?: out->error;
}

/* A task that insmod's pid namespace does not have is not in "proc/". */
int perfnet_task_namespace(u32 tid, const char *name, u64 *device, u64 *inode)
{
	struct file *file;
	char path[48];
	pid_t inner;

	rcu_read_lock();
	inner = pid_nr_ns(find_pid_ns(tid, &init_pid_ns), perfnet_meta_pid_ns());
	rcu_read_unlock();

	snprintf(path, sizeof(path), "proc/%d/ns/%s", inner, name);
	file = perfnet_meta_open(path, O_PATH);
	if (IS_ERR(file))
		return PTR_ERR(file);

	*device = new_encode_dev(file_inode(file)->i_sb->s_dev);
	*inode = file_inode(file)->i_ino;
	filp_close(file, NULL);
	return 0;
}

struct perfnet_meta_listing {
	struct dir_context context;
	struct perfnet_buffer *out;
	bool only_folders;
};

static perfnet_filldir_t perfnet_meta_list_entry(struct dir_context *context, const char *name,
						 int len, loff_t pos, u64 inode, unsigned int type)
{
	struct perfnet_meta_listing *listing = container_of(context, struct perfnet_meta_listing,
							    context);
	bool is_dots = len <= 2 && !strncmp(name, "..", len);

	if (listing->only_folders ? type == DT_DIR && !is_dots : *name != '.')
		perfnet_printf(listing->out, "%.*s\n", len, name);
	return perfnet_filldir_result(listing->out->error);
}

static int perfnet_meta_list_file(struct file *folder, bool only_folders,
				  struct perfnet_buffer *out)
{
	struct perfnet_meta_listing listing = {
		.context.actor = perfnet_meta_list_entry, .out = out, .only_folders = only_folders,
	};
	int err = iterate_dir(folder, &listing.context);

	return min(err, 0);
}

int perfnet_list_folders(struct file *folder, struct perfnet_buffer *out)
{
	return perfnet_meta_list_file(folder, true, out);
}

int perfnet_os_meta_list(const char *path, struct perfnet_request *req)
{
	struct file *file = perfnet_meta_open(path, O_RDONLY | O_DIRECTORY);
	int err;

	if (IS_ERR(file))
		return PTR_ERR(file);

	err = perfnet_meta_list_file(file, false, &req->out);
	filp_close(file, NULL);
	return err;
}
