/* SPDX-License-Identifier: GPL-2.0 */
/* The core's alarms, and the work queue that they run on. */
#ifndef PERFNET_BASE_ALARM_H
#define PERFNET_BASE_ALARM_H

#include <linux/workqueue.h>

/* Its work is bound to no CPU, so it does not wait for one that a real-time task has taken. */
extern struct workqueue_struct *perfnet_wq;

int perfnet_wq_init(void);
void perfnet_wq_exit(void);

#endif
