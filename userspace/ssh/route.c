// SPDX-License-Identifier: GPL-2.0
#include <sys/socket.h>
#include <sys/un.h>

#include "link/dial.h"
#include "ssh/route.h"
#include "util/signals.h"

#define CONNECT_TIME	(5 * NS_PER_S)

/* ssh must know a tunnel's port before the login, so it is one above Linux's ephemeral range. */
#define FIRST_PORT	61000
#define LAST_PORT	65535

static char *with_port(const char *host, u16 port)
{
	return g_strdup_printf(strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, port);
}

static int connect_tunnel(const struct route *route)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	g_strlcpy(address.sun_path, route->socket, sizeof(address.sun_path));
	if (fd < 0 || !connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return fd;
	close(fd);
	return -1;
}

static bool greet_through_tunnel(struct route *route, const u8 *resume, struct channel *channel,
				 GError **error)
{
	int fd = connect_tunnel(route);

	if (fd >= 0 && dial_greet(fd, &route->key, resume, channel, NULL)) {
		g_strlcpy(channel->peer, route->name, sizeof(channel->peer));
		return true;
	}
	if (signals_at_limit())
		return fail(error, ECANCELED, "interrupted");
	return fail(error, ECONNREFUSED,
		    "%s does not forward ports; let its ssh server, or leave --tunnel out",
		    route->name);
}

static bool connect_direct(struct route *route, const char *host, const u8 *resume,
			   struct channel *channel, GError **error)
{
	g_autofree char *address = with_port(host, route->port);
	int fd = net_connect(address, now_ns() + CONNECT_TIME, error);

	return fd >= 0 && dial_greet(fd, &route->key, resume, channel, error);
}

/* Both are tried: the name may be an alias that only ssh knows, and the address behind a NAT. */
static bool route_connect(struct origin *origin, const u8 *resume, u64 deadline G_GNUC_UNUSED,
			  struct channel *channel, GError **error)
{
	struct route *route = (struct route *)origin;
	const char *first = route->address ?: route->name;
	g_autoptr(GError) failure = NULL;

	job_poll(route->job);
	if (shell_has_ended(route->job->shell))
		return fail(error, ESHUTDOWN, "the ssh session has ended, and its key with it");
	if (route->socket)
		return greet_through_tunnel(route, resume, channel, error);
	if (connect_direct(route, first, resume, channel, &failure))
		return true;
	if (failure->code == EINTR)
		return fail(error, ECANCELED, "interrupted");
	if (!g_str_equal(first, route->name) &&
	    connect_direct(route, route->name, resume, channel, NULL))
		return true;
	if (signals_at_limit())
		return fail(error, ECANCELED, "interrupted");
	return fail(error, ECONNREFUSED,
		    "cannot reach port %u of %s outside ssh (%s); add --tunnel to stay inside it",
		    route->port, first, g_strerror(failure->code));
}

void route_init(struct route *route, const char *name, struct job *job)
{
	*route = (struct route) {
		.origin = { .fd = -1, .next = route_connect },
		.key.present = true,
		.job = job,
		.name = name,
	};
	random_bytes(route->key.bytes, sizeof(route->key.bytes));
}

void route_clear(struct route *route)
{
	if (route->socket)
		unlink(route->socket);
	if (route->folder)
		rmdir(route->folder);
	g_free(route->socket);
	g_free(route->folder);
	g_free(route->address);
	explicit_bzero(route, sizeof(*route));
}

/* The tunnel's socket is in a private folder, so that other users of the host get no way in. */
char *route_use_tunnel(struct route *route, GError **error)
{
	const char *temp = g_get_tmp_dir();
	bool fits = strlen(temp) < 64 && !strpbrk(temp, ":%$[\\");

	route->folder = g_build_filename(fits ? temp : "/tmp", "perfnet.XXXXXX", NULL);
	if (!g_mkdtemp(route->folder)) {
		fail_errno(error, "cannot create %s for the tunnel", route->folder);
		return NULL;
	}
	route->socket = g_build_filename(route->folder, "tunnel", NULL);
	route->port = g_random_int_range(FIRST_PORT, LAST_PORT + 1);
	return g_strdup_printf("%s:127.0.0.1:%u", route->socket, route->port);
}

/* The target listens only where ssh came in. A link-local address would need its interface too. */
static const char *where_to_listen(const struct route *route)
{
	if (route->socket)
		return "127.0.0.1";
	if (!route->address)
		return strchr(route->name, ':') ? "::" : "0.0.0.0";
	return g_str_has_prefix(route->address, "fe80:") ? "::" : route->address;
}

char *route_grant(const struct route *route)
{
	g_autofree char *address = with_port(where_to_listen(route), route->port);
	char key[KEY_TEXT_SIZE];

	key_format(route->key.bytes, key);
	return g_strdup_printf("%s %s", address, key);
}
