/* SPDX-License-Identifier: GPL-2.0 */
/* The stage for --call-graph unwind: it turns each sample's stack into an ordinary call chain. */
#ifndef PERFNET_PIPELINE_UNWINDER_H
#define PERFNET_PIPELINE_UNWINDER_H

#include "pipeline/live.h"

/* It must be the first stage, since it waits for tables. */
struct stage *unwinder_new(struct live_source *live);

#endif
