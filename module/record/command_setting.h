/* SPDX-License-Identifier: GPL-2.0 */
/* What a command finds around it: all that a root shell would give, and a kworker does not. */
#ifndef PERFNET_RECORD_COMMAND_SETTING_H
#define PERFNET_RECORD_COMMAND_SETTING_H

#include "core/os.h"

#define PERFNET_NR_VARIABLES	5

/* Refuses the request on a kernel where perfnet_setting_enter() could not work. */
int perfnet_setting_check(struct perfnet_request *req);

/* Runs in the new process before its exec. @stdio becomes its only descriptors. */
int perfnet_setting_enter(struct file *const stdio[3]);

/* Returns PERFNET_NR_VARIABLES texts, one after the other, and their size in bytes. */
const char *perfnet_setting_environment(size_t *size);

bool perfnet_setting_selinux_enforces(void);

#endif
