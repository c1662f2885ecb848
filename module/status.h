/* SPDX-License-Identifier: GPL-2.0 */
/* /proc/perfnet */
#ifndef PERFNET_STATUS_H
#define PERFNET_STATUS_H

int perfnet_status_init(void);
void perfnet_status_exit(void);

#endif
