/* SPDX-License-Identifier: GPL-2.0 */
/*
 * /proc/perfnet-once, for the start through ssh. Each open file is a one-time key
 * with a listener of its own. It lets one host in, and lasts until that host is
 * done or the file is closed. wire.h describes what is written and read.
 */
#ifndef PERFNET_ONETIME_H
#define PERFNET_ONETIME_H

#include "lib/buffer.h"

int perfnet_onetime_init(void);
void perfnet_onetime_exit(void);
void perfnet_onetime_show(struct perfnet_buffer *out);

#endif
