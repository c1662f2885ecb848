/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A CPU-wide event stays dead once its CPU has been offline, and none can be
 * opened while it is. So each time a CPU comes up, it gets new events with the
 * old ids and counts. The events of a task survive their CPU's absence.
 */
#ifndef PERFNET_CORE_HOTPLUG_H
#define PERFNET_CORE_HOTPLUG_H

#include "core/recording.h"

void perfnet_hotplug_reopen(struct perfnet_recording *rec);

/* Lists the CPUs that came online, with the events that could not be opened there. */
int perfnet_serve_gaps(struct perfnet_request *req);

#endif
