/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Does for a finished file what perf inject --jit does. A runtime buffers its
 * jitdump, so the maps for its functions can only be put among the records now.
 */
#ifndef PERFNET_PERFDATA_JIT_INJECT_H
#define PERFNET_PERFDATA_JIT_INJECT_H

#include "data/output.h"
#include "pipeline/live.h"

/* Also counts the samples that stay unnamed. A failure costs names, and the summary says so. */
void jit_inject(struct live_source *live, struct output *output);

#endif
