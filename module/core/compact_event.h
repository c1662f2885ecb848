/* SPDX-License-Identifier: GPL-2.0 */
/* Events with PERFNET_OPEN_COMPACT, whose samples the system writes in place of perf. */
#ifndef PERFNET_CORE_COMPACT_EVENT_H
#define PERFNET_CORE_COMPACT_EVENT_H

#include "core/event.h"

/* Whether such samples can hold all of @event's fields, and @rec has rings for them. */
bool perfnet_compact_fits(const struct perfnet_event *event, const struct perfnet_recording *rec);

/*
 * If @event is compact and has call chains, this opens its ->chain_event. That is never
 * enabled and has no ring. The writer has perf prepare a sample of it, and takes the chain.
 */
int perfnet_compact_open_chain_event(struct perfnet_event *event, struct perfnet_request *req);

#endif
