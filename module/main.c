// SPDX-License-Identifier: GPL-2.0
/* perfnet: streams perf events to another machine. */
#include <linux/module.h>

#include "base/alarm.h"
#include "base/loader.h"
#include "compat/arch.h"
#include "core/greeting.h"
#include "fetch/meta.h"
#include "link/socket.h"
#include "load_error.h"
#include "onetime.h"
#include "params.h"
#include "perf/selftest.h"
#include "perf/syscall.h"
#include "record/marker.h"
#include "record/modules.h"
#include "record/recording.h"
#include "status.h"

static int perfnet_check_cache(void)
{
	if (!perfnet_dcache_aliases())
		return 0;

	pr_err("this CPU's data cache aliases, so TCP could send stale bytes of a ring; on ARMv6, use perfnet-mini\n");
	return -EOPNOTSUPP;
}

/* Set up in this order, and torn down in reverse. */
static const struct {
	const char *what;	/* NULL if the step logs its own failure */
	int (*init)(void);
	void (*exit)(void);
} steps[] = {
	{ NULL, perfnet_check_cache },
	{ NULL, perfnet_syscall_init },
	{ "create a work queue", perfnet_wq_init, perfnet_wq_exit },
	{ "keep the loader's address space", perfnet_loader_init, perfnet_loader_exit },
	{ NULL, perfnet_selftest_run },
	{ "mount proc and sysfs", perfnet_meta_init, perfnet_meta_exit },
	{ "read the boot id", perfnet_greeting_init },
	{ "keep the network namespace", perfnet_net_init, perfnet_net_exit },
	{ "watch modules", perfnet_modules_init, perfnet_modules_exit },
	{ "watch CPUs", perfnet_recordings_init, perfnet_recordings_exit },
	{ "create /proc/perfnet", perfnet_status_init, perfnet_status_exit },
	{ NULL, perfnet_params_start, perfnet_params_stop },
	{ "create /proc/" PERFNET_ONCE_NAME, perfnet_onetime_init, perfnet_onetime_exit },
	/* The device comes last, since a load that fails must not leave it open. */
	{ "create /dev/perfnet", perfnet_marker_init, perfnet_marker_exit },
};

static void perfnet_undo_steps(int done)
{
	while (done--) {
		if (steps[done].exit)
			steps[done].exit();
	}
}

static int __init perfnet_init(void)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(steps); i++) {
		int err = steps[i].init();

		if (err) {
			if (steps[i].what)
				pr_err("cannot %s (%pe)\n", steps[i].what, ERR_PTR(err));
			perfnet_undo_steps(i);
			return perfnet_load_error(err, -EIO);
		}
	}
	return 0;
}

static void __exit perfnet_exit(void)
{
	perfnet_undo_steps(ARRAY_SIZE(steps));
}

module_init(perfnet_init);
module_exit(perfnet_exit);

MODULE_DESCRIPTION("Stream perf events to another machine");
MODULE_LICENSE("GPL");
MODULE_VERSION(PERFNET_VERSION);
