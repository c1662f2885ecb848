/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For -p and -t, the module can follow tasks by a test in the overflow handler of a CPU-wide
 * event. This decides where that is not as good as an event for each thread.
 */
#ifndef PERFNET_EVENTS_FOLLOW_H
#define PERFNET_EVENTS_FOLLOW_H

#include "events/parser.h"

/* Whether some samples might not pass the module's overflow handler, or it would do harm. */
bool may_bypass_handler(const struct event *event);

/* The event's rate and sample fields must have been set. */
bool follow_needs_threads(const struct parsed_event *parsed);

/* --comm and -u cannot have an event for each thread. This refuses, or says what that costs. */
bool follow_allows_selection(const struct parsed_event *parsed, GError **error);

#endif
