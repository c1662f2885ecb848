// SPDX-License-Identifier: GPL-2.0
#include <signal.h>

#include "util/message.h"
#include "util/thread.h"

GThread *thread_try_start(const char *name, GThreadFunc run, void *data, GError **error)
{
	sigset_t all, old;
	GThread *thread;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &old);
	thread = g_thread_try_new(name, run, data, error);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return thread;
}

GThread *thread_start(const char *name, GThreadFunc run, void *data)
{
	g_autoptr(GError) error = NULL;
	GThread *thread = thread_try_start(name, run, data, &error);

	if (!thread) {
		message_warn("%s; raise the limit on tasks or memory", error->message);
		exit(EXIT_FAILURE);
	}
	return thread;
}
