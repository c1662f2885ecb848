/* SPDX-License-Identifier: GPL-2.0 */
/* A workload that cannot do its job must not look as if it had. */
#ifndef MUST_H
#define MUST_H

#include <err.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>

static inline void must(bool ok, const char *what)
{
	if (!ok)
		err(1, "%s", what);
}

static inline pthread_t start_thread(void *(*function)(void *), void *arg)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 64 << 10);
	must(!pthread_create(&thread, &attr, function, arg), "pthread_create");
	pthread_attr_destroy(&attr);
	return thread;
}

/* Tests wait for these lines. */
static inline void announce(const char *line)
{
	puts(line);
	fflush(stdout);
}

#endif
