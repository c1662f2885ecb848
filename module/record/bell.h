/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A ring wakes the sender only when it is half full. So each CPU has a tiny one
 * that does for any executable map, exec or exit, while the host can still have
 * the files held. Nobody reads it.
 */
#ifndef PERFNET_RECORD_BELL_H
#define PERFNET_RECORD_BELL_H

#include <linux/list.h>

#include "waker.h"

/* Gives a bell to each online CPU that lacks one. Where that fails, the flush timer stands in. */
void perfnet_bells_open(struct list_head *bells, struct perfnet_waker *waker, bool mute);
void perfnet_bells_close(struct list_head *bells);

/* A muted bell costs a task next to nothing. */
void perfnet_bells_mute(struct list_head *bells, bool mute);

#endif
