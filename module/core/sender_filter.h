/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A host leaves the sender out of a tracepoint by ending its filter with a test
 * of common_pid. The function tracer's filter only chooses functions, and the
 * kernel rejects that test. So the system's hook makes the test in its place.
 */
#ifndef PERFNET_CORE_SENDER_FILTER_H
#define PERFNET_CORE_SENDER_FILTER_H

#include "core/event.h"

/* Where the system has hooks, turns such a test into PERFNET_OPEN_NOT_SENDER. */
void perfnet_sender_filter_take(struct perfnet_event *event);

#endif
