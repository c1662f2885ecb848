/* SPDX-License-Identifier: GPL-2.0 */
/* The cgroups and namespaces that exist. The kernel has records only for those that come later. */
#ifndef PERFNET_PIPELINE_CONTAINERS_H
#define PERFNET_PIPELINE_CONTAINERS_H

#include "pipeline/live.h"

/* Gives the consumer the records that --all-cgroups and --namespaces need. It follows a walk. */
bool containers_describe(struct live_source *live, GError **error);

#endif
