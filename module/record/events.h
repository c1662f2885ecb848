/* SPDX-License-Identifier: GPL-2.0 */
/* A recording's events. */
#ifndef PERFNET_RECORD_EVENTS_H
#define PERFNET_RECORD_EVENTS_H

#include "record/slot.h"

/* open.c: the OPEN request. */
int perfnet_events_open(struct perfnet_recording *rec, struct perfnet_request *req);
void perfnet_event_free(struct perfnet_event *event);

/* latecomers.c: gives the followed processes' new threads the events that they lack. */
int perfnet_events_add_latecomers(struct perfnet_recording *rec, struct perfnet_request *req);
void perfnet_events_enable_latecomers(struct perfnet_recording *rec);

int perfnet_events_enable(struct perfnet_recording *rec, struct perfnet_request *req);
int perfnet_events_count(struct perfnet_recording *rec, struct perfnet_request *req);

/* When this returns, no more is written to the rings. */
void perfnet_events_disable(struct perfnet_recording *rec);
void perfnet_events_free(struct perfnet_recording *rec);

/* An event stays dead once its CPU has been offline, so this opens new ones. */
void perfnet_events_replug(struct perfnet_recording *rec);

/* Switches the wake-up for each sample off and on, where the host asked for it. */
void perfnet_events_set_wakeups(struct perfnet_recording *rec, bool on);
u64 perfnet_events_lost(struct perfnet_recording *rec);

#endif
