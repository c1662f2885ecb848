// SPDX-License-Identifier: GPL-2.0
/*
 * A kernel can change where its system calls look for their arguments, and the
 * module still compiles. Events would then fail to open, or watch the wrong task
 * or CPU. So the load opens one event, and then spoils each argument in turn:
 * the error that the user ABI has for that argument shows that it arrived.
 */
#include <linux/completion.h>
#include <linux/uaccess.h>

#include "base/loader.h"
#include "core/os.h"
#include "perf/selftest.h"
#include "perf/syscall.h"

#define REMEDY	"this kernel may pass arguments in a way that this perfnet does not know, so use a newer perfnet or perfnet-mini"

static const struct {
	const char *name;
	unsigned long spoilt;
	int error;
} arguments[] = {
	{ "attr", 0, -EFAULT },
	{ "pid", INT_MAX, -ESRCH },
	{ "cpu", INT_MAX, -EINVAL },
	{ "group_fd", INT_MAX, -EBADF },
	{ "flags", ULONG_MAX, -EINVAL },
};

struct perfnet_selftest {
	struct completion done;
	int err;
};

static int perfnet_selftest_open(const unsigned long args[5])
{
	struct file *event = perfnet_syscall_open(args);

	if (IS_ERR(event))
		return PTR_ERR(event);
	perfnet_os_perf_close(event);
	return 0;
}

/* A security module may still allow other events, and the CPU may just have gone offline. */
static bool perfnet_selftest_is_excused(int err)
{
	return err == -EACCES || err == -EPERM || err == -ENODEV;
}

static int perfnet_selftest_fail(int err)
{
	pr_err("cannot open an event as a test (%pe)\n", ERR_PTR(err));
	return err;
}

static bool perfnet_selftest_is_shortage(int err)
{
	return err == -ENOMEM || err == -EMFILE || err == -ENFILE;
}

static int perfnet_selftest_valid(const unsigned long valid[5])
{
	int err = perfnet_selftest_open(valid);

	if (!err || perfnet_selftest_is_excused(err))
		return 0;
	if (perfnet_selftest_is_shortage(err))
		return perfnet_selftest_fail(err);

	pr_err("cannot open any event: perf_event_open answers valid arguments with %pe; " REMEDY "\n",
	       ERR_PTR(err));
	return -EOPNOTSUPP;
}

static int perfnet_selftest_spoilt(const unsigned long valid[5], int which)
{
	unsigned long args[5];
	int err;

	memcpy(args, valid, sizeof(args));
	args[which] = arguments[which].spoilt;
	err = perfnet_selftest_open(args);
	if (err == arguments[which].error || perfnet_selftest_is_excused(err))
		return 0;
	if (perfnet_selftest_is_shortage(err))
		return perfnet_selftest_fail(err);

	pr_err("perf_event_open does not get its argument '%s': a bad value gives %d instead of %d; " REMEDY "\n",
	       arguments[which].name, err, arguments[which].error);
	return -EOPNOTSUPP;
}

/* The event is for a CPU, since one for a task would patch the scheduler's code on every CPU. */
static int perfnet_selftest_calls(void __user *scratch)
{
	static const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	const unsigned long valid[] = {
		(unsigned long)scratch, -1, raw_smp_processor_id(), -1, PERF_FLAG_FD_CLOEXEC,
	};
	int err, i;

	if (copy_to_user(scratch, &attr, sizeof(attr)))
		return perfnet_selftest_fail(-ENOMEM);

	err = perfnet_selftest_valid(valid);
	for (i = 0; !err && i < ARRAY_SIZE(arguments); i++)
		err = perfnet_selftest_spoilt(valid, i);
	return err;
}

static void perfnet_selftest_thread(void *data)
{
	struct perfnet_selftest *test = data;

	test->err = perfnet_selftest_calls(perfnet_loader_enter());
	perfnet_loader_leave();
	complete(&test->done);
}

/* A thread like a session's has the same credentials, descriptors and address space. */
int perfnet_selftest_run(void)
{
	struct perfnet_selftest test;
	struct perfnet_thread *thread;
	int err;

	init_completion(&test.done);
	err = perfnet_os_thread_start(&thread, perfnet_selftest_thread, &test, "perfnet-check");
	if (err)
		return perfnet_selftest_fail(err);

	/* A thread that is joined before it has started never runs. */
	wait_for_completion(&test.done);
	perfnet_os_thread_join(thread);
	return test.err;
}
