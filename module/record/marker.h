/* SPDX-License-Identifier: GPL-2.0 */
/*
 * /dev/perfnet. A tracepoint of our own would pin the module while it is
 * recorded, so markers are fed to a software event that nothing else fires.
 */
#ifndef PERFNET_RECORD_MARKER_H
#define PERFNET_RECORD_MARKER_H

#include <linux/fs.h>

int perfnet_marker_init(void);
void perfnet_marker_exit(void);

/* After its removal, @event is in use for one more RCU grace period. */
int perfnet_marker_add_sink(struct file *event, int cpu);
void perfnet_marker_remove_sink(struct file *event, int cpu);

#endif
