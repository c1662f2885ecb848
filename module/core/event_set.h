/* SPDX-License-Identifier: GPL-2.0 */
/* What is done to many of a recording's events at once. */
#ifndef PERFNET_CORE_EVENT_SET_H
#define PERFNET_CORE_EVENT_SET_H

#include "core/recording.h"

int perfnet_serve_enable(struct perfnet_request *req);
int perfnet_serve_disable(struct perfnet_request *req);
int perfnet_serve_counts(struct perfnet_request *req);
int perfnet_serve_thread_counts(struct perfnet_request *req);

/* When this returns, no more is written to the rings. */
void perfnet_events_disable(struct perfnet_recording *rec);

/* When this returns, no event leads into the system's hooks. */
void perfnet_events_unhook(struct perfnet_recording *rec);
void perfnet_events_free(struct perfnet_recording *rec);

/* Switches the wake-up for each sample off and on, for the events that the host gave one. */
void perfnet_events_set_wakeups(struct perfnet_recording *rec, bool on);
u64 perfnet_events_lost(struct perfnet_recording *rec);

#endif
