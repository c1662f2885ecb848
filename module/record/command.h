/* SPDX-License-Identifier: GPL-2.0 */
/* A command run for the host. It waits before its exec until events are attached. */
#ifndef PERFNET_RECORD_COMMAND_H
#define PERFNET_RECORD_COMMAND_H

#include "record/recording.h"

int perfnet_command_spawn(struct perfnet_recording *rec, struct perfnet_request *req);

/* EXEC, SIGNAL and OUTPUT. In all three of these, @command may be NULL. */
int perfnet_command_control(struct perfnet_command *command, struct perfnet_request *req);
void perfnet_command_state(struct perfnet_command *command, struct perfnet_state *state);

/* Ends the command and its descendants. */
void perfnet_command_free(struct perfnet_command *command);

#endif
