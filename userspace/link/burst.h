/* SPDX-License-Identifier: GPL-2.0 */
/*
 * TCP acks at each read, and an ACK costs the target nearly as much as sending
 * 64 KiB. So a pass over the rings is read once it has all come.
 */
#ifndef PERFNET_LINK_BURST_H
#define PERFNET_LINK_BURST_H

#include "util/io.h"

/* Waits briefly while bytes keep coming to @fd, which had been silent since @quiet_since. */
void burst_await(int fd, u64 quiet_since, u64 ring_size);

#endif
