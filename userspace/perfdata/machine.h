/* SPDX-License-Identifier: GPL-2.0 */
/* The features that describe the target's hardware: CPUs, caches, memory nodes and PMUs. */
#ifndef PERFNET_PERFDATA_MACHINE_H
#define PERFNET_PERFDATA_MACHINE_H

#include "data/format.h"
#include "target/target.h"

/* Fills those of @features that the target can tell. The caller frees them. */
void machine_describe(struct target *target, GByteArray *features[NR_FEATURES]);

#endif
