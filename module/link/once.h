/* SPDX-License-Identifier: GPL-2.0 */
/*
 * /proc/perfnet-once: each open file is a grant, with a key and a listener of
 * its own. It lets one host in, and lasts until that host is done or the file
 * is closed. wire.h describes what is written and read.
 */
#ifndef PERFNET_LINK_ONCE_H
#define PERFNET_LINK_ONCE_H

#include "lib/buffer.h"

struct perfnet_once;

int perfnet_once_init(void);
void perfnet_once_exit(void);
void perfnet_once_show(struct perfnet_buffer *out);

/* For the grant's own listener: the key lasts as long as that does. */
const u8 *perfnet_once_key(const struct perfnet_once *once);

/* True for the first caller only. */
bool perfnet_once_claim(struct perfnet_once *once);

/* The host that claimed it is gone, so it ends in @delay jiffies. Takes no lock. */
void perfnet_once_spent(struct perfnet_once *once, unsigned long delay);

#endif
