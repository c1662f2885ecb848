/* SPDX-License-Identifier: GPL-2.0 */
/* Creates probes on the target, within a recording. */
#ifndef PERFNET_MEASURE_PROBE_H
#define PERFNET_MEASURE_PROBE_H

#include "target/target.h"

/* Gives the target's event_source the functions that need a recording, which has just begun. */
void probes_allow(struct target *target, const struct options *options);

#endif
