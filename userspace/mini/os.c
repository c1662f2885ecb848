// SPDX-License-Identifier: GPL-2.0
/* How the mini recorder differs from the other systems that run the core. */
#include <sys/utsname.h>

#include "core/account.h"
#include "core/log.h"
#include "core/session_list.h"
#include "mini/base/cpus.h"
#include "mini/base/proc.h"
#include "mini/fetch/kallsyms.h"
#include "mini/fetch/meta.h"
#include "mini/link/socket.h"
#include "mini/params.h"
#include "mini/perf/syscall.h"
#include "mini/record/blocked.h"

const struct perfnet_os perfnet_os = {
	.caps = PERFNET_CAP_NAMES | PERFNET_CAP_BLOCKED | PERFNET_CAP_TASKS,
	.exec_refusal = "the mini recorder runs no commands, even with a key and allow_exec=1; use -p, or start through ssh with --remote USER@HOST",
	.ending_refusal = "the mini recorder is ending",
	.shutdown = socket_shutdown,
	.adjust_attr = perf_adjust_attr,
	.explain_open = perf_explain_open,
	.look_at_task = look_at_task,
	.uid_of_task = proc_uid,
	.task_namespace = proc_namespace,
	.list_folders = meta_list_folders,
};

void perfnet_os_info(struct perfnet_info *info)
{
	struct utsname uts = {};
	struct cpus possible;

	uname(&uts);
	info->text = htole64(kallsyms_text());
	info->nr_cpus = htole32(cpus_read(&possible, "possible"));
	info->sender = htole32(gettid());
	snprintf(info->hostname, sizeof(info->hostname), "%s", uts.nodename);
	snprintf(info->release, sizeof(info->release), "%s", uts.release);
	snprintf(info->machine, sizeof(info->machine), "%s", uts.machine);
}

void perfnet_os_status(struct perfnet_buffer *out)
{
	perfnet_printf(out, "version: %s (mini recorder)\nlisten: %s\nkey: %s\nallow_exec: 0\n",
		       PERFNET_VERSION, *params.listen ? params.listen : "off",
		       *params.keyfile || *params.once ? "set" : "none");
	perfnet_account_show(out);
	perfnet_log_show(out);
	perfnet_sessions_show(out);
}
