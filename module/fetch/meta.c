// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/mount.h>
#include <linux/proc_fs.h>
#include <linux/uaccess.h>

#include "base/loader.h"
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

		if (len && trees[i].mount)
			return file_open_root_mnt(trees[i].mount, path + len, flags, 0);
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

struct perfnet_meta_listing {
	struct dir_context context;
	struct perfnet_buffer *out;
};

static bool perfnet_meta_list_entry(struct dir_context *context, const char *name, int len,
				    loff_t pos, u64 inode, unsigned int type)
{
	struct perfnet_meta_listing *listing = container_of(context, struct perfnet_meta_listing,
							    context);

	if (*name != '.')
		perfnet_printf(listing->out, "%.*s\n", len, name);
	return !listing->out->error;
}

int perfnet_os_meta_list(const char *path, struct perfnet_request *req)
{
	struct file *file = perfnet_meta_open(path, O_RDONLY | O_DIRECTORY);
	struct perfnet_meta_listing listing = { .context.actor = perfnet_meta_list_entry, .out = &req->out };
	int err;

	if (IS_ERR(file))
		return PTR_ERR(file);

	err = iterate_dir(file, &listing.context);
	filp_close(file, NULL);
	return min(err, 0);
}
