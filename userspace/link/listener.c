// SPDX-License-Identifier: GPL-2.0
#include <sys/epoll.h>

#include "link/listener.h"
#include "util/message.h"

#define MOST_CALLERS	512

struct listener {
	struct origin origin;	/* its descriptor is an epoll set */
	int socket;
	const struct key *key;
	GQueue callers;		/* of struct greeting, oldest first */

	char *last_warning;
	u64 warned_at;
};

static void listener_watch(struct listener *listener, int fd, void *data)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = data };

	epoll_ctl(listener->origin.fd, EPOLL_CTL_ADD, fd, &event);
}

static void listener_remove_caller(struct listener *listener, struct greeting *caller, bool hang_up)
{
	epoll_ctl(listener->origin.fd, EPOLL_CTL_DEL, caller->channel.fd, NULL);
	if (hang_up)
		close(caller->channel.fd);
	g_queue_remove(&listener->callers, caller);
	g_free(caller);
}

static void listener_accept(struct listener *listener)
{
	int fd = net_accept(listener->socket);
	struct greeting *caller;

	/* When descriptors have run out the socket stays readable, so the loop would spin. */
	if (fd < 0 && errno != EAGAIN)
		g_usleep(10000);
	if (fd < 0)
		return;

	if (listener->callers.length == MOST_CALLERS)
		listener_remove_caller(listener, g_queue_peek_head(&listener->callers), true);
	caller = g_new(struct greeting, 1);
	greeting_start(caller, fd, listener->key, NULL);
	g_queue_push_tail(&listener->callers, caller);
	listener_watch(listener, fd, caller);
}

static void listener_warn(struct listener *listener, const GError *error)
{
	if (error->code == ECONNRESET || (!g_strcmp0(listener->last_warning, error->message) &&
					  now_ns() < listener->warned_at + QUIET_TIME))
		return;

	message_warn("dropped a caller: %s", error->message);
	g_free(listener->last_warning);
	listener->last_warning = g_strdup(error->message);
	listener->warned_at = now_ns();
}

static bool listener_greet(struct listener *listener, struct greeting *caller, const u8 *resume,
			   struct channel *channel)
{
	g_autoptr(GError) error = NULL;
	int ret = greeting_step(caller, &error);
	bool wanted;

	if (!ret)
		return false;
	if (ret < 0)
		listener_warn(listener, error);

	wanted = ret > 0 &&
		 (!resume || !memcmp(caller->channel.hello.resume, resume, PERFNET_ID_SIZE));
	if (wanted)
		*channel = caller->channel;
	listener_remove_caller(listener, caller, !wanted);
	return wanted;
}

static bool listener_next(struct origin *origin, const u8 *resume, u64 deadline,
			  struct channel *channel, GError **error G_GNUC_UNUSED)
{
	struct listener *listener = (struct listener *)origin;

	do {
		struct greeting *oldest = g_queue_peek_head(&listener->callers);
		struct epoll_event event;

		if (oldest && now_ns() >= oldest->deadline)
			event.data.ptr = oldest;
		else if (epoll_wait(origin->fd, &event, 1, ms_until(deadline)) <= 0)
			return false;

		if (!event.data.ptr)
			listener_accept(listener);
		else if (listener_greet(listener, event.data.ptr, resume, channel))
			return true;
	} while (now_ns() < deadline);
	return false;
}

struct origin *listener_open(const char *address, const struct key *key, GError **error)
{
	int fd = net_listen(address, error);
	char name[PEER_NAME_SIZE];
	struct listener *listener;

	if (fd < 0)
		return NULL;

	listener = g_new0(struct listener, 1);
	listener->origin = (struct origin) { epoll_create1(EPOLL_CLOEXEC), listener_next };
	listener->socket = fd;
	listener->key = key;
	if (listener->origin.fd < 0) {
		fail_errno(error, "cannot wait for targets");
		listener_close(&listener->origin);
		return NULL;
	}
	listener_watch(listener, fd, NULL);

	net_name(fd, true, name);
	message_info("listening on %s%s", name,
		     key->present ? "" : "; with no --keyfile, any peer can feed this receiver");
	return &listener->origin;
}

/* A worker closes its copy and shares the epoll set, so this must not change the set. */
void listener_close(struct origin *origin)
{
	struct listener *listener = (struct listener *)origin;
	struct greeting *caller;

	if (!listener)
		return;

	while ((caller = g_queue_pop_head(&listener->callers))) {
		close(caller->channel.fd);
		g_free(caller);
	}
	close_fd(&origin->fd);
	close(listener->socket);
	g_free(listener->last_warning);
	g_free(listener);
}
