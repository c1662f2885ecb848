/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Per-thread events are opened from a list of threads that is stale at once. A
 * thread born since has inherited the events that its parent had by then, and
 * lacks the rest. This opens exactly the rest, so that no thread is missed or
 * counted twice. The exception is one born between a group's leader and members.
 */
#ifndef PERFNET_RECORD_NEW_THREADS_H
#define PERFNET_RECORD_NEW_THREADS_H

#include "core/os.h"

/* See struct perfnet_os. */
int perfnet_new_threads_add(struct perfnet_request *req);
void perfnet_new_threads_switch(struct perfnet_recording *rec);

#endif
