// SPDX-License-Identifier: GPL-2.0
/* How the module differs from the other systems that run the core. */
#include <linux/utsname.h>

#include "base/task.h"
#include "base/thread.h"
#include "fetch/kallsyms.h"
#include "fetch/meta.h"
#include "perf/overflow.h"
#include "perf/private.h"
#include "perf/writer.h"
#include "perf/writer_ring.h"
#include "record/blocked.h"
#include "record/copies.h"
#include "record/new_threads.h"
#include "record/recording.h"

const struct perfnet_os perfnet_os = {
	.caps = PERFNET_CAP_SPLICE | PERFNET_CAP_MARKERS | PERFNET_CAP_NAMES | PERFNET_CAP_PIPES |
		PERFNET_CAP_COMPACT | PERFNET_CAP_UNWIND | PERFNET_CAP_BLOCKED | PERFNET_CAP_TASKS |
		(IS_ENABLED(CONFIG_TRACEPOINTS) ? PERFNET_CAP_FOLLOW : 0),
	.exec_refusal = "running a command needs the key and allow_exec=1 at insmod",
	.ending_refusal = "the module is being unloaded",
	.set_watchdog = perfnet_thread_set_watchdog,
	.hook_event = perfnet_hook_event,
	.unhook_event = perfnet_unhook_event,
	.check_compact_clock = perfnet_writer_check_clock,
	.pause_compact_ring = perfnet_writer_ring_pause,
	.lost_by_writer = perfnet_stages_lost,
	.compact_user_regs = PERFNET_COMPACT_REGS,
	.count_copies = perfnet_copies_count,
	.add_new_threads = perfnet_new_threads_add,
	.switch_new_threads = perfnet_new_threads_switch,
	.look_at_task = perfnet_look_at_task,
	.uid_of_task = perfnet_task_uid,
	.task_namespace = perfnet_task_namespace,
	.list_folders = perfnet_list_folders,
	.set_wakeup_events = perfnet_perf_set_wakeup_events,
};

u32 perfnet_os_lacks(void)
{
	return PERFNET_KERNEL_LACKS;
}

void perfnet_os_info(struct perfnet_info *info)
{
	const struct new_utsname *uts = init_utsname();

	info->text = cpu_to_le64(perfnet_kernel_text());
	info->nr_cpus = cpu_to_le32(nr_cpu_ids);
	info->sender = cpu_to_le32(current->pid);
	strscpy_pad(info->hostname, uts->nodename, sizeof(uts->nodename));
	strscpy_pad(info->release, uts->release, sizeof(uts->release));
	strscpy_pad(info->machine, uts->machine, sizeof(uts->machine));
}
