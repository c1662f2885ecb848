/* SPDX-License-Identifier: GPL-2.0 */
/* A command run for the host. It waits before its exec until events are attached. */
#ifndef PERFNET_RECORD_COMMAND_H
#define PERFNET_RECORD_COMMAND_H

#include "core/os.h"

struct perfnet_command;

/* For both of these, @command may be NULL. Freeing ends the command and its descendants. */
void perfnet_command_state(struct perfnet_command *command, struct perfnet_state *state);
void perfnet_command_free(struct perfnet_command *command);

#endif
