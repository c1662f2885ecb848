/* SPDX-License-Identifier: GPL-2.0 */
/* Starts threads with all signals blocked, since a signal must end the main thread's waits. */
#ifndef PERFNET_UTIL_THREAD_H
#define PERFNET_UTIL_THREAD_H

#include <glib.h>

GThread *thread_try_start(const char *name, GThreadFunc run, void *data, GError **error);

/* Starts a thread that the program cannot do without, and exits if that fails. */
GThread *thread_start(const char *name, GThreadFunc run, void *data);

#endif
