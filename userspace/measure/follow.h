/* SPDX-License-Identifier: GPL-2.0 */
/* Tells the target which tasks a measurement is of. */
#ifndef PERFNET_MEASURE_FOLLOW_H
#define PERFNET_MEASURE_FOLLOW_H

#include "target/target.h"

/* Those of -p or -t, or else @command. */
bool follow_tasks(struct target *target, const struct options *options, u32 command,
		  GError **error);

/* Those of --comm or -u, if the target is to select them for any of @plan's events. */
bool follow_selection(struct target *target, const struct options *options, const struct plan *plan,
		      GError **error);

#endif
