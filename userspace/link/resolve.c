// SPDX-License-Identifier: GPL-2.0
/* getaddrinfo() waits for a name server through any signal, so it runs in a thread of its own. */
#include "link/resolve.h"
#include "util/signals.h"
#include "util/thread.h"

#define WAIT_US	(100 * G_TIME_SPAN_MILLISECOND)

/* This is reference-counted, since the thread may be left behind. */
struct lookup {
	char *host, *port;
	struct addrinfo hints;
	GAsyncQueue *done;	/* gets an item once the next two are set */
	struct addrinfo *list;
	int code;
};

static void lookup_clear(void *data)
{
	struct lookup *lookup = data;

	if (lookup->list)
		freeaddrinfo(lookup->list);
	g_async_queue_unref(lookup->done);
	g_free(lookup->host);
	g_free(lookup->port);
}

static void *lookup_thread(void *data)
{
	struct lookup *lookup = data;

	lookup->code = getaddrinfo(lookup->host, lookup->port, &lookup->hints, &lookup->list);
	g_async_queue_push(lookup->done, lookup);
	g_atomic_rc_box_release_full(lookup, lookup_clear);
	return NULL;
}

int resolve(const char *host, const char *port, const struct addrinfo *hints,
	    struct addrinfo **list)
{
	struct lookup *lookup;
	int code = EAI_INTR;
	bool done = false;
	GThread *thread;

	if (!host || g_hostname_is_ip_address(host))
		return getaddrinfo(host, port, hints, list);

	lookup = g_atomic_rc_box_new(struct lookup);
	*lookup = (struct lookup) {
		.host = g_strdup(host),
		.port = g_strdup(port),
		.hints = *hints,
		.done = g_async_queue_new(),
	};
	thread = thread_start("resolver", lookup_thread, g_atomic_rc_box_acquire(lookup));
	while (!done && !signals_at_limit())
		done = g_async_queue_timeout_pop(lookup->done, WAIT_US);

	if (done) {
		g_thread_join(thread);
		code = lookup->code;
		*list = g_steal_pointer(&lookup->list);
	} else {
		g_thread_unref(thread);
	}
	g_atomic_rc_box_release_full(lookup, lookup_clear);
	return code;
}
