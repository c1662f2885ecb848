// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel exports no way to give an event a ring, so this calls the system
 * call's own handler, which is not exported either. Its behaviour is the stable
 * user ABI, with the kernel's checks and LSM hooks, and being in sys_call_table
 * keeps it a valid target for an indirect call.
 */
#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/uaccess.h>

#include "base/loader.h"
#include "compat/compat.h"
#include "compat/syscall.h"
#include "core/ring.h"
#include "fetch/kallsyms.h"
#include "perf/private.h"
#include "perf/syscall.h"

/* The handler is some hundred symbols from an exported neighbour in its object file. */
#define SEARCH_STEPS	4096

static unsigned long open_handler;
static void (*fput_sync)(struct file *file) = PERFNET_FPUT_SYNC;

static unsigned long perfnet_syscall_find(const char *const names[], const void *near)
{
	unsigned long found = perfnet_kallsyms_find(names, (unsigned long)near, SEARCH_STEPS);

	if (!found)
		pr_err("cannot find %s in this kernel's symbols, so no event can be opened\n",
		       names[0]);
	return found;
}

int perfnet_syscall_init(void)
{
	static const char *const opens[] = { PERFNET_OPEN_HANDLERS, NULL };
	static const char *const puts[] = { "__fput_sync", NULL };

	open_handler = perfnet_syscall_find(opens, perf_event_release_kernel);
	if (!fput_sync)
		fput_sync = (void *)perfnet_syscall_find(puts, fput);
	return open_handler && fput_sync ? 0 : -EOPNOTSUPP;
}

/* All kernel threads share one descriptor table, so a descriptor lives for one call. */
static int perfnet_fd_lend(struct file *file, int *fd)
{
	*fd = -1;
	if (!file)
		return 0;

	*fd = get_unused_fd_flags(O_CLOEXEC);
	if (*fd < 0)
		return *fd;
	fd_install(*fd, get_file(file));
	return 0;
}

static void perfnet_fd_take_back(int fd)
{
	if (fd >= 0)
		close_fd(fd);
}

struct file *perfnet_syscall_open(const unsigned long args[5])
{
	long fd = perfnet_call_open(open_handler, args);
	struct file *file;

	if (fd < 0)
		return ERR_PTR(fd);

	file = fget(fd);
	close_fd(fd);
	return file ?: ERR_PTR(-EBADF);
}

struct file *perfnet_os_perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu,
				  struct file *leader, struct file *cgroup)
{
	void __user *scratch = perfnet_loader_enter();
	int leader_fd = -1, cgroup_fd = -1;
	struct file *file;

	file = ERR_PTR(copy_to_user(scratch, attr, sizeof(*attr)) ? -ENOMEM :
		       perfnet_fd_lend(leader, &leader_fd) ?: perfnet_fd_lend(cgroup, &cgroup_fd));
	if (!file) {
		const unsigned long args[] = {
			(unsigned long)scratch, cgroup ? cgroup_fd : tid, cpu, leader_fd,
			PERF_FLAG_FD_CLOEXEC | (cgroup ? PERF_FLAG_PID_CGROUP : 0),
		};

		file = perfnet_syscall_open(args);
	}
	perfnet_fd_take_back(cgroup_fd);
	perfnet_fd_take_back(leader_fd);
	perfnet_loader_leave();
	return file;
}

int perfnet_os_perf_ioctl(struct file *event, unsigned int command, unsigned long arg)
{
	return event->f_op->unlocked_ioctl(event, command, arg);
}

int perfnet_os_perf_attach(struct file *event, struct perfnet_ring *ring, u64 *id)
{
	int fd = -1, err = 0;

	if (ring)
		err = perfnet_fd_lend(ring->owner, &fd) ?:
		      perfnet_os_perf_ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, fd);
	perfnet_fd_take_back(fd);
	if (!err)
		*id = perfnet_perf_set_id(event, *id);
	return err;
}

int perfnet_os_perf_set_filter(struct file *event, const char *filter)
{
	size_t size = strlen(filter) + 1;
	void __user *scratch;
	int err;

	if (size > PERFNET_SCRATCH_SIZE)
		return -E2BIG;

	scratch = perfnet_loader_enter();
	err = copy_to_user(scratch, filter, size) ? -ENOMEM :
	      perfnet_os_perf_ioctl(event, PERF_EVENT_IOC_SET_FILTER, (unsigned long)scratch);
	perfnet_loader_leave();
	return err;
}

/* A plain fput() would put the release off, perhaps until after rmmod. */
void perfnet_os_perf_close(struct file *event)
{
	fput_sync(event);
}

void perfnet_os_perf_read(struct file *event, struct perfnet_totals *totals)
{
	u64 enabled, running;

	totals->value += perf_event_read_value(perfnet_perf_event(event), &enabled, &running);
	totals->enabled += enabled;
	totals->running += running;
	totals->lost += perfnet_perf_lost(event);
}

u64 perfnet_os_perf_lost(struct file *event)
{
	return perfnet_perf_lost(event);
}
