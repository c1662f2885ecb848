// SPDX-License-Identifier: GPL-2.0
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "core/conn.h"
#include "mini/base/waker.h"
#include "mini/link/socket.h"

#define BACKLOG	256

struct perfnet_socket {
	int fd;
	struct perfnet_waker *waker;
};

/* @fd is the result of a system call. */
static struct perfnet_socket *socket_from_fd(int fd)
{
	struct perfnet_socket *sock;

	if (fd < 0)
		return ERR_PTR(-errno);

	sock = malloc(sizeof(*sock));
	if (!sock) {
		close(fd);
		return ERR_PTR(-ENOMEM);
	}
	*sock = (struct perfnet_socket) { .fd = fd };
	return sock;
}

struct perfnet_socket *perfnet_os_socket_new(const struct perfnet_address *address)
{
	int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	/* Accepted sockets inherit this. */
	if (fd >= 0)
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return socket_from_fd(fd);
}

void perfnet_os_socket_free(struct perfnet_socket *sock)
{
	close(sock->fd);
	free(sock);
}

void socket_shutdown(struct perfnet_socket *sock)
{
	shutdown(sock->fd, SHUT_WR);
}

void perfnet_os_socket_watch(struct perfnet_socket *sock, struct perfnet_waker *waker)
{
	if (sock->waker)
		waker_unwatch(sock->waker, PERFNET_WAKEUP_SOCKET, sock->fd);
	sock->waker = waker;

	/* A socket that cannot be watched is broken, so that its owner does not wait for it. */
	if (waker &&
	    waker_watch(waker, PERFNET_WAKEUP_SOCKET, sock->fd, EPOLLIN | EPOLLOUT | EPOLLET))
		shutdown(sock->fd, SHUT_RDWR);
}

int perfnet_os_socket_connect(struct perfnet_socket *sock, const struct perfnet_address *address)
{
	return or_errno(connect(sock->fd, &address->any, perfnet_address_len(address)));
}

int perfnet_os_socket_connected(struct perfnet_socket *sock)
{
	socklen_t len = sizeof(int);
	int err;

	if (!perfnet_os_socket_writable(sock))
		return -EINPROGRESS;
	return getsockopt(sock->fd, SOL_SOCKET, SO_ERROR, &err, &len) ? -errno : -err;
}

int perfnet_os_socket_listen(struct perfnet_socket *sock, struct perfnet_address *address)
{
	socklen_t len = perfnet_address_len(address);

	setsockopt(sock->fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (bind(sock->fd, &address->any, len) || listen(sock->fd, BACKLOG) ||
	    getsockname(sock->fd, &address->any, &len))
		return -errno;
	return 0;
}

struct perfnet_socket *perfnet_os_socket_accept(struct perfnet_socket *sock,
						struct perfnet_address *peer)
{
	socklen_t len = sizeof(peer->v6);

	return socket_from_fd(accept4(sock->fd, &peer->any, &len, SOCK_NONBLOCK | SOCK_CLOEXEC));
}

int perfnet_os_socket_read(struct perfnet_socket *sock, void *to, size_t len)
{
	return or_errno(recv(sock->fd, to, len, 0));
}

bool perfnet_os_socket_writable(struct perfnet_socket *sock)
{
	return poll(&(struct pollfd){ sock->fd, POLLOUT, 0 }, 1, 0) > 0;
}

u32 perfnet_os_socket_queued(struct perfnet_socket *sock)
{
	struct tcp_info info = {};
	socklen_t len = sizeof(info);
	u32 unacked = 0;

	ioctl(sock->fd, SIOCOUTQ, &unacked);
	getsockopt(sock->fd, IPPROTO_TCP, TCP_INFO, &info, &len);
	return unacked - MIN(unacked, info.tcpi_sacked * info.tcpi_snd_mss);
}

static void msg_advance(struct msghdr *msg, size_t len)
{
	while (msg->msg_iovlen && len >= msg->msg_iov->iov_len) {
		len -= msg->msg_iov++->iov_len;
		msg->msg_iovlen--;
	}
	if (len) {
		msg->msg_iov->iov_base = (u8 *)msg->msg_iov->iov_base + len;
		msg->msg_iov->iov_len -= len;
	}
}

int perfnet_os_send(struct perfnet_conn *conn, struct kvec *parts, int count, bool more)
{
	struct msghdr msg = { .msg_iov = parts, .msg_iovlen = count };
	int flags = MSG_NOSIGNAL | (more ? MSG_MORE : 0);
	int err = 0;

	while (!err && msg.msg_iovlen) {
		long sent = or_errno(sendmsg(conn->sock->fd, &msg, flags));

		msg_advance(&msg, MAX(sent, 0));
		err = perfnet_conn_sent(conn, sent);
	}
	return err;
}
