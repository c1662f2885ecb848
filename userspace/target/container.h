/* SPDX-License-Identifier: GPL-2.0 */
/* Options that a target was given inside a container, where ids and names mean other things. */
#ifndef PERFNET_TARGET_CONTAINER_H
#define PERFNET_TARGET_CONTAINER_H

#include "options/options.h"
#include "util/io.h"

/* Which parts of the options come from the target. */
struct adopted {
	bool tasks, cgroups, events;
};

/* Translates those parts of @options, or refuses them. @in is the end of the OPTIONS reply. */
bool container_translate(struct options *options, struct adopted adopted, struct perfnet_reader in,
			 GError **error);

#endif
