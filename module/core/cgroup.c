// SPDX-License-Identifier: GPL-2.0
#include <linux/magic.h>

#include "core/cgroup.h"
#include "core/policy.h"

/* Where version 1, the mixed layout and version 2 have the hierarchy that perf uses. */
static const char *const perfnet_cgroup_roots[] = { "/perf_event", "/unified", "" };

static int perfnet_cgroup_check_name(const char *name, struct perfnet_request *req)
{
	if (*name && !perfnet_path_is_plain(name))
		return perfnet_refuse(req, -EPERM,
				      "a cgroup's name may have no empty or '..' part");
	return 0;
}

static struct file *perfnet_cgroup_open_in(const char *root, const char *name)
{
	struct perfnet_buffer path = {};
	struct file *file;

	perfnet_printf(&path, "/sys/fs/cgroup%s/%s", root, name);
	file = path.error ? ERR_PTR(-ENOMEM) : perfnet_os_open_cgroup((char *)path.data);
	perfnet_buffer_free(&path);
	return file;
}

/* The file system of the hierarchy at @root, with a magic of 0 if there is none. */
static struct perfnet_fs perfnet_cgroup_hierarchy(const char *root)
{
	struct file *file = perfnet_cgroup_open_in(root, "");
	struct perfnet_fs fs = {};

	if (!IS_ERR(file)) {
		fs = perfnet_os_file_fs(file);
		perfnet_os_file_close(file);
	}
	if (fs.magic != CGROUP_SUPER_MAGIC && fs.magic != CGROUP2_SUPER_MAGIC)
		fs.magic = 0;
	return fs;
}

int perfnet_cgroup_open(const char *name, struct file **cgroup, struct perfnet_request *req)
{
	size_t i;

	name += strspn(name, "/");
	if (perfnet_cgroup_check_name(name, req))
		return -EPERM;

	/* Under version 2 alone, "unified" is a cgroup like any other. */
	i = perfnet_cgroup_hierarchy("").magic ? ARRAY_SIZE(perfnet_cgroup_roots) - 1 : 0;
	for (; i < ARRAY_SIZE(perfnet_cgroup_roots); i++) {
		struct file *file = perfnet_cgroup_open_in(perfnet_cgroup_roots[i], name);

		if (!IS_ERR(file)) {
			*cgroup = file;
			return 0;
		}
		if (PTR_ERR(file) == -ENOMEM)
			return -ENOMEM;
		if (PTR_ERR(file) != -ENOENT && PTR_ERR(file) != -ENOTDIR)
			return perfnet_refuse(req, -EDOM,
					      "its cgroup cannot be opened (" PERFNET_PE ")",
					      perfnet_pe(PTR_ERR(file)));
	}
	return perfnet_refuse(req, -EDOM, "the target has no such cgroup in /sys/fs/cgroup: %s",
			      name);
}

/* Unlike an OPEN, this stays within the one hierarchy, since its caller lists folders. */
static struct file *perfnet_cgroup_find(const char *name)
{
	const char *root = "";
	struct perfnet_fs fs = perfnet_cgroup_hierarchy(root);
	struct file *file;
	size_t i;

	for (i = 0; !fs.magic && *perfnet_cgroup_roots[i]; i++) {
		root = perfnet_cgroup_roots[i];
		fs = perfnet_cgroup_hierarchy(root);
	}

	file = fs.magic ? perfnet_cgroup_open_in(root, name) : ERR_PTR(-ENOENT);
	if (IS_ERR(file) || perfnet_os_file_fs(file).id == fs.id)
		return file;

	/* Something else is mounted there. */
	perfnet_os_file_close(file);
	return ERR_PTR(-ENOENT);
}

/* A cgroup's id is the inode number of its folder. */
int perfnet_serve_cgroup(struct perfnet_request *req)
{
	const char *name = perfnet_get_text(&req->in);
	struct perfnet_file_stat stat;
	struct file *folder;
	int err;

	name += strspn(name, "/");
	err = perfnet_request_parsed(req) ?: perfnet_cgroup_check_name(name, req);
	if (err)
		return err;
	if (!perfnet_os.list_folders)
		return -EOPNOTSUPP;

	folder = perfnet_cgroup_find(name);
	if (IS_ERR(folder))
		return PTR_ERR(folder);

	err = perfnet_os_file_stat(folder, &stat);
	if (!err) {
		perfnet_put_le64(&req->out, stat.inode);
		err = perfnet_os.list_folders(folder, &req->out);
	}
	perfnet_os_file_close(folder);
	return err;
}
