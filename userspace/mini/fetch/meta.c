// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "mini/base/textfile.h"
#include "mini/fetch/file.h"
#include "mini/fetch/meta.h"

#define TRACING	"tracing/"

static int tracefs;	/* or why there is none */

/* A mount that is attached nowhere, and goes with its descriptor. */
static int mount_tracefs(void)
{
	scoped_fd context = or_errno(syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC));

	if (context < 0)
		return context == -EPERM ? -EACCES : -ENOENT;
	if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -errno;
	return or_errno(syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0));
}

/* The machine's own mount is the second choice, since holding it would keep it busy. */
static int find_tracefs(void)
{
	int own = mount_tracefs();
	scoped_fd shared = own < 0 ? file_open(O_PATH, "/sys/kernel/tracing") : -1;
	struct statfs fs;

	if (shared >= 0 && !fstatfs(shared, &fs) && fs.f_type == TRACEFS_MAGIC)
		return take_fd(&shared);
	return own;
}

void meta_init(void)
{
	tracefs = find_tracefs();
}

static int meta_explain(int result, struct perfnet_request *req)
{
	if (result == -EACCES && geteuid())
		perfnet_refuse(req, result,
			       "the mini recorder lacks the privilege; run it as root");
	return result;
}

static int meta_open(const char *path, int flags, struct perfnet_request *req)
{
	int fd = tracefs;

	if (strncmp(path, TRACING, strlen(TRACING)) != 0)
		fd = file_open(flags, "/%s", path);
	else if (tracefs >= 0)
		fd = or_errno(openat(tracefs, path + strlen(TRACING), flags | O_CLOEXEC));
	return meta_explain(fd, req);
}

int perfnet_os_meta_read(const char *path, struct perfnet_buffer *out, struct perfnet_request *req)
{
	scoped_fd fd = meta_open(path, O_RDONLY, req);

	return fd < 0 ? fd : file_read_all(fd, out);
}

/* Without O_APPEND, opening kprobe_events would clear everybody's probes. */
int perfnet_os_meta_append(const char *path, const char *line, struct perfnet_request *req)
{
	scoped_fd fd = meta_open(path, O_WRONLY | O_APPEND, req);

	if (fd < 0)
		return fd == -ENOENT ? -ENODEV : fd;
	return write(fd, line, strlen(line)) < 0 ? meta_explain(-errno, req) : 0;
}

/* Takes over @fd, which may be an error. */
static int meta_list(int fd, bool only_folders, struct perfnet_buffer *out)
{
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!folder) {
		int err = MIN(fd, 0) ?: -errno;

		drop_fd(&fd);
		return err;
	}

	while ((entry = readdir(folder))) {
		const char *name = entry->d_name;
		bool is_dots = !strcmp(name, ".") || !strcmp(name, "..");

		if (only_folders ? entry->d_type == DT_DIR && !is_dots : *name != '.')
			perfnet_printf(out, "%s\n", name);
	}
	return or_errno(closedir(folder));
}

int perfnet_os_meta_list(const char *path, struct perfnet_request *req)
{
	return meta_list(meta_open(path, O_RDONLY | O_DIRECTORY, req), false, &req->out);
}

int meta_list_folders(struct file *folder, struct perfnet_buffer *out)
{
	return meta_list(or_errno(dup(folder->fd)), true, out);
}
