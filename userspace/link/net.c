// SPDX-License-Identifier: GPL-2.0
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include "link/net.h"
#include "link/resolve.h"
#include "util/signals.h"

#define SOCKET_TYPE	(SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC)
#define WAIT_MS		200

bool net_wait(int fd, short events, u64 deadline)
{
	struct pollfd poller = { .fd = fd, .events = events };

	while (!signals_at_limit()) {
		if (poll(&poller, 1, MIN(ms_until(deadline), WAIT_MS)) > 0)
			return true;
		if (!ms_until(deadline))
			break;
	}
	errno = signals_at_limit() ? EINTR : ETIMEDOUT;
	return false;
}

int net_interrupted(GError **error)
{
	fail(error, EINTR, "interrupted");
	return -1;
}

bool net_split(char *text, const char **host, const char **port)
{
	char *rest = strchr(text, *text == '[' ? ']' : ':');

	*host = text + (*text == '[');
	if (*text == '[') {
		if (!rest)
			return false;
		*rest++ = '\0';
	} else if (!rest || strchr(rest + 1, ':')) {
		return true;
	}

	if (!*rest)
		return true;
	if (*rest != ':')
		return false;
	*rest = '\0';
	*port = rest + 1;
	return g_ascii_string_to_unsigned(*port, 10, 1, 65535, NULL, NULL);
}

static struct addrinfo *net_resolve(const char *address, int flags, GError **error)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = flags };
	g_autofree char *text = g_strdup(address);
	const char *host, *port = G_STRINGIFY(PERFNET_PORT);
	struct addrinfo *list;
	int code;

	if (!net_split(text, &host, &port) || (!*host && !(flags & AI_PASSIVE))) {
		fail(error, ERROR_USAGE, "'%s' is not an address; use HOST[:PORT] or [IPV6][:PORT]",
		     address);
		return NULL;
	}

	code = resolve(*host ? host : NULL, port, &hints, &list);
	if (code == EAI_INTR)
		net_interrupted(error);
	else if (code)
		fail(error, EHOSTUNREACH, "cannot find an address for '%s': %s", host,
		     gai_strerror(code));
	return code ? NULL : list;
}

static void set_option(int fd, int level, int name, int value)
{
	setsockopt(fd, level, name, &value, sizeof(value));
}

static int close_keeping_errno(int fd)
{
	int code = errno;

	close(fd);
	errno = code;
	return -1;
}

static int listen_on(const struct addrinfo *info)
{
	int fd = socket(info->ai_family, SOCKET_TYPE, 0);

	if (fd < 0)
		return -1;

	set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	if (info->ai_family == AF_INET6)
		set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
	if (bind(fd, info->ai_addr, info->ai_addrlen) || listen(fd, SOMAXCONN))
		return close_keeping_errno(fd);
	return fd;
}

static bool is_ipv6_wildcard(const struct addrinfo *info)
{
	const struct sockaddr_in6 *address = (const struct sockaddr_in6 *)info->ai_addr;

	return info->ai_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&address->sin6_addr);
}

int net_listen(const char *address, GError **error)
{
	struct addrinfo *list = net_resolve(address ?: "", AI_PASSIVE, error);
	const struct addrinfo *info = list;
	unsigned int port;
	int fd, code;

	if (!list)
		return -1;

	/* The IPv6 wildcard is tried first, since it takes IPv4 too. */
	while (info && !is_ipv6_wildcard(info))
		info = info->ai_next;
	fd = listen_on(info ?: list);
	if (fd < 0 && info && errno == EAFNOSUPPORT)
		fd = listen_on(list);
	code = errno;
	/* Both families have the port at this offset. */
	port = ntohs(((const struct sockaddr_in *)list->ai_addr)->sin_port);
	freeaddrinfo(list);

	if (fd < 0)
		fail(error, code, "cannot listen on %s%sport %u: %s; %s", address ?: "",
		     address ? ", " : "", port, g_strerror(code),
		     code == EADDRINUSE ? "end the other receiver, or choose a port with --listen" :
					  "give --listen an address of this machine");
	return fd;
}

int net_accept(int listener)
{
	return accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

static int connect_to(const struct addrinfo *info, u64 deadline)
{
	int fd = socket(info->ai_family, SOCKET_TYPE, 0), code;
	socklen_t len = sizeof(int);

	if (fd < 0)
		return -1;

	set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	if (connect(fd, info->ai_addr, info->ai_addrlen) && errno != EINPROGRESS)
		return close_keeping_errno(fd);

	if (!net_wait(fd, POLLOUT, deadline) || getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &len))
		return close_keeping_errno(fd);
	errno = code;
	return code ? close_keeping_errno(fd) : fd;
}

int net_connect(const char *address, u64 deadline, GError **error)
{
	struct addrinfo *list = net_resolve(address, 0, error);
	const struct addrinfo *info;
	int fd = -1, code = 0;

	if (!list)
		return -1;

	for (info = list; fd < 0 && code != EINTR && info; info = info->ai_next) {
		u64 half = ms_until(deadline) * NS_PER_MS / 2;

		/* An address that does not answer must leave time to try the next. */
		fd = connect_to(info, info->ai_next ? now_ns() + half : deadline);
		code = errno;
	}
	freeaddrinfo(list);

	if (fd < 0 && code == EINTR)
		return net_interrupted(error);
	if (fd < 0)
		fail(error, code, "cannot reach %s: %s; is perfnet.ko loaded there with listen=?",
		     address, g_strerror(code));
	return fd;
}

void net_name(int fd, bool local, char name[PEER_NAME_SIZE])
{
	struct sockaddr_storage storage = {};
	struct sockaddr *address = (struct sockaddr *)&storage;
	char text[INET6_ADDRSTRLEN] = "?", port[8] = "?";
	socklen_t len = sizeof(storage);
	const char *host = text;

	if (!(local ? getsockname(fd, address, &len) : getpeername(fd, address, &len)))
		getnameinfo(address, len, text, sizeof(text), port, sizeof(port),
			    NI_NUMERICHOST | NI_NUMERICSERV);
	if (g_str_has_prefix(text, "::ffff:") && strchr(text, '.'))
		host += strlen("::ffff:");

	if (!local)
		g_strlcpy(name, host, PEER_NAME_SIZE);
	else
		snprintf(name, PEER_NAME_SIZE, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
}
