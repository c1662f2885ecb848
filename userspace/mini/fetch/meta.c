// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "mini/fetch/meta.h"
#include "mini/files.h"
#include "mini/log.h"

#define TRACING	"tracing/"

static u8 boot_id[PERFNET_ID_SIZE];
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

/* The machine's own mount is second, since holding it would keep it busy. */
static int find_tracefs(void)
{
	int own = mount_tracefs();
	scoped_fd shared = own < 0 ? file_open(O_PATH, "/sys/kernel/tracing") : -1;
	struct statfs fs;

	if (shared >= 0 && !fstatfs(shared, &fs) && fs.f_type == TRACEFS_MAGIC)
		return take_fd(&shared);
	return own;
}

static bool read_boot_id(void)
{
	char text[40], *next = text;

	if (file_text(text, sizeof(text), "/proc/sys/kernel/random/boot_id") < 2 * PERFNET_ID_SIZE)
		return false;

	for (int i = 0; i < PERFNET_ID_SIZE; i++, next += 2) {
		next += *next == '-';
		boot_id[i] = strtoul((char[]){ next[0], next[1], '\0' }, NULL, 16);
	}
	return true;
}

bool meta_init(void)
{
	if (!read_boot_id() || access("/sys/devices/system/cpu/possible", R_OK)) {
		log_error("/proc and /sys are needed; mount them");
		return false;
	}
	tracefs = find_tracefs();
	return true;
}

const u8 *meta_boot_id(void)
{
	return boot_id;
}

int meta_open(const char *path, int flags)
{
	if (strncmp(path, TRACING, strlen(TRACING)) != 0)
		return file_open(flags, "/%s", path);
	if (tracefs < 0)
		return tracefs;
	return or_errno(openat(tracefs, path + strlen(TRACING), flags | O_CLOEXEC));
}

int meta_number(const char *path, u32 *number)
{
	char text[16];
	int len = file_text(text, sizeof(text), "/%s", path);

	*number = strtoul(text, NULL, 10);
	return MIN(len, 0);
}

int meta_explain(int err, struct perfnet_request *req)
{
	if (err == -EACCES && geteuid())
		return perfnet_refuse(req, err,
				      "the mini recorder lacks the privilege; run it as root");
	return err;
}

static int open_for_host(struct perfnet_request *req, int flags)
{
	const char *path;

	return perfnet_get_meta_path(req, &path) ?: meta_explain(meta_open(path, flags), req);
}

int meta_read(struct perfnet_request *req)
{
	scoped_fd fd = open_for_host(req, O_RDONLY);

	return fd < 0 ? fd : file_slurp(fd, &req->out);
}

int meta_list(struct perfnet_request *req)
{
	int fd = open_for_host(req, O_RDONLY | O_DIRECTORY);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!folder) {
		int err = MIN(fd, 0) ?: -errno;

		drop_fd(&fd);
		return err;
	}

	while ((entry = readdir(folder))) {
		if (*entry->d_name != '.')
			perfnet_printf(&req->out, "%s\n", entry->d_name);
	}
	return or_errno(closedir(folder));
}
