/* SPDX-License-Identifier: GPL-2.0 */
/*
 * /dev/perfnet. A tracepoint of our own would pin the module while it is
 * recorded, so markers are fed to a software event that nothing else fires.
 */
#ifndef PERFNET_RECORD_MARKER_H
#define PERFNET_RECORD_MARKER_H

#include <linux/list.h>

struct perfnet_marker_sink {
	struct hlist_node node;
	struct perf_event *event;
};

int perfnet_marker_init(void);
void perfnet_marker_exit(void);

/* After removal, the sink and its event are in use for one more RCU grace period. */
void perfnet_marker_add(struct perfnet_marker_sink *sink, struct perf_event *event);
void perfnet_marker_remove(struct perfnet_marker_sink *sink);

#endif
