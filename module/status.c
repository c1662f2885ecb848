// SPDX-License-Identifier: GPL-2.0
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#include "core/account.h"
#include "core/log.h"
#include "core/session_list.h"
#include "onetime.h"
#include "params.h"
#include "status.h"

static struct proc_dir_entry *entry;

void perfnet_os_status(struct perfnet_buffer *out)
{
	perfnet_printf(out, "version: %s\n", PERFNET_VERSION);
	perfnet_params_show(out);
	perfnet_onetime_show(out);
	perfnet_account_show(out);
	perfnet_log_show(out);
	perfnet_sessions_show(out);
}

static int perfnet_status_show(struct seq_file *file, void *unused)
{
	struct perfnet_buffer out = {};
	int err;

	perfnet_os_status(&out);
	err = out.error;
	if (!err)
		seq_write(file, out.data, out.len);
	perfnet_buffer_free(&out);
	return err;
}

int perfnet_status_init(void)
{
	entry = proc_create_single("perfnet", 0400, NULL, perfnet_status_show);
	return entry ? 0 : -ENOMEM;
}

void perfnet_status_exit(void)
{
	proc_remove(entry);
}
