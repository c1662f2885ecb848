/* SPDX-License-Identifier: GPL-2.0 */
/* The core's threads, as kernel threads. */
#ifndef PERFNET_BASE_THREAD_H
#define PERFNET_BASE_THREAD_H

#include "core/os.h"

/* See struct perfnet_os. */
void perfnet_thread_set_watchdog(struct perfnet_thread *thread, unsigned int seconds);

#endif
