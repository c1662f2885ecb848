/* SPDX-License-Identifier: GPL-2.0 */
/* The subcommands. Each returns the exit status. */
#ifndef PERFNET_CLI_COMMANDS_H
#define PERFNET_CLI_COMMANDS_H

#include "target/target.h"

/* These report their own errors. */
int cmd_receive(const struct options *options);
int cmd_serve(const struct options *options, struct origin *listener);
int cmd_export(const struct options *options);
int cmd_keygen(const struct options *options);
int cmd_repair(const struct options *options);
int cmd_addmap(const struct options *options);
int cmd_compare(const struct options *options);

/* These have a target already. After an error they return -1, and set @error. */
int cmd_record(struct target *target, const struct options *options, GError **error);
int cmd_stat(struct target *target, const struct options *options, GError **error);
int cmd_list(struct target *target, const struct options *options, GError **error);
int cmd_status(struct target *target, const struct options *options, GError **error);

/*
 * Records a target that has called, under the recording id @id unless NULL.
 * Returns -1 if no recording started; @rejected then says if we were the cause.
 */
int receive_from(struct origin *origin, const struct channel *channel,
		 const struct options *options, const u8 *id, bool *rejected, GError **error);

#endif
