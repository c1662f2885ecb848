// SPDX-License-Identifier: GPL-2.0
/*
 * A user-mode helper is forked from a kworker. The kernel resets its umask, nice value and
 * signal handlers, but leaves it in process group 0, on the CPUs of the kworker's pool, and
 * with the descriptors of all kernel threads.
 *
 * Nothing that is exported starts a session, so this calls the handler of setsid(). As with
 * that of perf_event_open(), its behaviour is the stable user ABI.
 */
#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/namei.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>
#include <linux/umh.h>

#include "base/loader.h"
#include "base/task.h"
#include "compat/compat.h"
#include "compat/syscall.h"
#include "fetch/kallsyms.h"
#include "record/command_setting.h"

/* kernel/sys.c exports no function, but it is linked just before kernel/umh.c. */
#define SEARCH_STEPS	2048

/* systemd's own limit is a billion, and this is what it gives to a login. */
#define MOST_FILES	(512UL << 10)

#define ENVIRONMENT(home) \
	"PATH=" PERFNET_SEARCH_PATH "\0HOME=" home "\0USER=root\0LOGNAME=root\0SHELL=/bin/sh"

/* Sessions that race to set this find the same address. */
static unsigned long setsid_handler;

int perfnet_setting_check(struct perfnet_request *req)
{
	static const char *const names[] = { PERFNET_SETSID_HANDLERS, NULL };
	unsigned long near = (unsigned long)call_usermodehelper_setup;

	if (IS_ENABLED(CONFIG_STATIC_USERMODEHELPER))
		return perfnet_refuse(req, -EPERM,
				      "CONFIG_STATIC_USERMODEHELPER forbids commands; use -a or -p");

	if (!READ_ONCE(setsid_handler))
		WRITE_ONCE(setsid_handler, perfnet_kallsyms_find(names, near, SEARCH_STEPS));
	if (!READ_ONCE(setsid_handler))
		return perfnet_refuse(req, -EOPNOTSUPP,
				      "the kernel's symbols lack setsid; start through ssh");
	return 0;
}

static int perfnet_setting_first_fd(const void *unused, struct file *file, unsigned int fd)
{
	return fd + 1;
}

static int perfnet_setting_set_descriptors(struct file *const stdio[3])
{
	int i, next = 0;

	while ((next = iterate_fd(current->files, next, perfnet_setting_first_fd, NULL)))
		close_fd(next - 1);

	for (i = 0; i < 3; i++) {
		int fd = get_unused_fd_flags(0);

		if (fd < 0)
			return fd;
		fd_install(fd, get_file(stdio[i]));
	}
	return 0;
}

/*
 * Every shell descends from init, whose CPUs leave out those of isolcpus=. Init's other
 * limits are raised for its own use, so the command keeps the kernel's defaults for them.
 */
static void perfnet_setting_copy_init(void)
{
	struct rlimit *files = &current->signal->rlim[RLIMIT_NOFILE];
	struct task_struct *init = perfnet_find_task(1);

	if (!init)
		return;

	set_cpus_allowed_ptr(current, &init->cpus_mask);
	task_lock(current);
	files->rlim_max = max(files->rlim_max,
			      min(task_rlimit_max(init, RLIMIT_NOFILE), MOST_FILES));
	task_unlock(current);
	put_task_struct(init);
}

int perfnet_setting_enter(struct file *const stdio[3])
{
	long session = perfnet_call_setsid(READ_ONCE(setsid_handler));

	if (session < 0)
		return session;

	/* Someone may have made the kworkers real-time. */
	sched_set_normal(current, 0);
	perfnet_setting_copy_init();
	return perfnet_setting_set_descriptors(stdio);
}

const char *perfnet_setting_environment(size_t *size)
{
	static const char at_home[] = ENVIRONMENT("/root"), homeless[] = ENVIRONMENT("/");
	struct path home;

	if (kern_path("/root", LOOKUP_FOLLOW | LOOKUP_DIRECTORY, &home)) {
		*size = sizeof(homeless);
		return homeless;
	}
	path_put(&home);
	*size = sizeof(at_home);
	return at_home;
}

/* Everyone may read the file, so a refusal also shows that a policy is enforced. */
bool perfnet_setting_selinux_enforces(void)
{
	struct file *file = filp_open("/sys/fs/selinux/enforce", O_RDONLY | O_NONBLOCK, 0);
	char __user *scratch;
	bool enforces;
	loff_t pos = 0;
	char digit;

	if (IS_ERR(file))
		return file == ERR_PTR(-EACCES);

	/* selinuxfs has only the method that takes a user pointer. */
	scratch = perfnet_loader_enter();
	enforces = file->f_op->read && file->f_op->read(file, scratch, 1, &pos) == 1 &&
		   !get_user(digit, scratch) && digit == '1';
	perfnet_loader_leave();
	filp_close(file, NULL);
	return enforces;
}
