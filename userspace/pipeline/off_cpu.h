/* SPDX-License-Identifier: GPL-2.0 */
/* The stage that pairs each switch away from a thread with its return, and makes offcpu-time. */
#ifndef PERFNET_PIPELINE_OFF_CPU_H
#define PERFNET_PIPELINE_OFF_CPU_H

#include "pipeline/live.h"

/* It must run after the unwinder. */
struct stage *off_cpu_new(struct live_source *live);

/* These are for right after the events have started, and right before they stop. They take NULL. */
bool off_cpu_begin(struct stage *stage, GError **error);
bool off_cpu_end(struct stage *stage, GError **error);

#endif
