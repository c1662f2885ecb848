// SPDX-License-Identifier: GPL-2.0
#include <sys/epoll.h>

#include "link/door.h"
#include "util/message.h"

#define MOST_CALLERS	512

struct door {
	struct origin origin;	/* its descriptor is an epoll set */
	int listener;
	const struct key *key;
	GQueue callers;		/* of struct greeting, oldest first */

	char *complaint;
	u64 complained;
};

static void watch(struct door *door, int fd, void *data)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = data };

	epoll_ctl(door->origin.fd, EPOLL_CTL_ADD, fd, &event);
}

static void dismiss(struct door *door, struct greeting *caller, bool hang_up)
{
	epoll_ctl(door->origin.fd, EPOLL_CTL_DEL, caller->channel.fd, NULL);
	if (hang_up)
		close(caller->channel.fd);
	g_queue_remove(&door->callers, caller);
	g_free(caller);
}

static void let_in(struct door *door)
{
	int fd = net_accept(door->listener);
	struct greeting *caller;

	/* Out of descriptors: without a pause, the listener would stay readable for ever. */
	if (fd < 0 && errno != EAGAIN)
		g_usleep(10000);
	if (fd < 0)
		return;

	if (door->callers.length == MOST_CALLERS)
		dismiss(door, g_queue_peek_head(&door->callers), true);
	caller = g_new(struct greeting, 1);
	greeting_start(caller, fd, door->key, NULL);
	g_queue_push_tail(&door->callers, caller);
	watch(door, fd, caller);
}

static void complain(struct door *door, const GError *error)
{
	if (error->code == ECONNRESET || (!g_strcmp0(door->complaint, error->message) &&
					  now_ns() < door->complained + QUIET_TIME))
		return;

	message_warn("dropped a caller: %s", error->message);
	g_free(door->complaint);
	door->complaint = g_strdup(error->message);
	door->complained = now_ns();
}

static bool hear(struct door *door, struct greeting *caller, const u8 *resume,
		 struct channel *channel)
{
	g_autoptr(GError) error = NULL;
	int ret = greeting_step(caller, &error);
	bool wanted;

	if (!ret)
		return false;
	if (ret < 0)
		complain(door, error);

	wanted = ret > 0 &&
		 (!resume || !memcmp(caller->channel.hello.resume, resume, PERFNET_ID_SIZE));
	if (wanted)
		*channel = caller->channel;
	dismiss(door, caller, !wanted);
	return wanted;
}

static bool next(struct origin *origin, const u8 *resume, u64 deadline, struct channel *channel,
		 GError **error G_GNUC_UNUSED)
{
	struct door *door = (struct door *)origin;

	do {
		struct greeting *oldest = g_queue_peek_head(&door->callers);
		struct epoll_event event;

		if (oldest && now_ns() >= oldest->deadline)
			event.data.ptr = oldest;
		else if (epoll_wait(origin->fd, &event, 1, ms_until(deadline)) <= 0)
			return false;

		if (!event.data.ptr)
			let_in(door);
		else if (hear(door, event.data.ptr, resume, channel))
			return true;
	} while (now_ns() < deadline);
	return false;
}

struct origin *door_open(const char *address, const struct key *key, GError **error)
{
	int listener = net_listen(address, error);
	char name[PEER_NAME_SIZE];
	struct door *door;

	if (listener < 0)
		return NULL;

	door = g_new0(struct door, 1);
	door->origin = (struct origin) { epoll_create1(EPOLL_CLOEXEC), next };
	door->listener = listener;
	door->key = key;
	if (door->origin.fd < 0) {
		fail_errno(error, "cannot wait for targets");
		door_close(&door->origin);
		return NULL;
	}
	watch(door, listener, NULL);

	net_name(listener, true, name);
	message_info("listening on %s%s", name,
		     key->present ? "" : "; with no --keyfile, any peer can feed this receiver");
	return &door->origin;
}

/* No epoll_ctl() here: a child process that closes its copy shares the set. */
void door_close(struct origin *origin)
{
	struct door *door = (struct door *)origin;
	struct greeting *caller;

	if (!door)
		return;

	while ((caller = g_queue_pop_head(&door->callers))) {
		close(caller->channel.fd);
		g_free(caller);
	}
	close_fd(&origin->fd);
	close(door->listener);
	g_free(door->complaint);
	g_free(door);
}
