/* SPDX-License-Identifier: GPL-2.0 */
/* Threads that take no signal: those are for the main thread, whose waits they end. */
#ifndef PERFNET_UTIL_THREAD_H
#define PERFNET_UTIL_THREAD_H

#include <glib.h>

GThread *thread_try_start(const char *name, GThreadFunc run, void *data, GError **error);

/* For a thread that the program cannot do without: exits if it cannot start. */
GThread *thread_start(const char *name, GThreadFunc run, void *data);

#endif
