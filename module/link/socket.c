// SPDX-License-Identifier: GPL-2.0
#include <linux/nsproxy.h>
#include <linux/tcp.h>
#include <net/sock.h>
#include <net/tcp_states.h>

#include "link/socket.h"

#define BACKLOG	256

static struct net *net;

int perfnet_net_init(void)
{
	net = get_net(current->nsproxy->net_ns);
	return 0;
}

void perfnet_net_exit(void)
{
	put_net(net);
}

/* Takes @sock over, even on failure. */
static struct perfnet_socket *perfnet_socket_wrap(struct socket *sock)
{
	struct perfnet_socket *new = kzalloc(sizeof(*new), GFP_KERNEL);

	if (!new) {
		sock_release(sock);
		return ERR_PTR(-ENOMEM);
	}
	new->sock = sock;
	return new;
}

struct perfnet_socket *perfnet_os_socket_new(const struct perfnet_address *address)
{
	struct socket *sock;
	int err;

	err = sock_create_kern(net, address->any.sa_family, SOCK_STREAM, IPPROTO_TCP, &sock);
	if (err)
		return ERR_PTR(err);

	/*
	 * A close is a reset, so that nothing waits for a stalled peer, holds ring pages
	 * or outlives the namespace. Accepted sockets inherit both settings.
	 */
	sock_no_linger(sock->sk);
	tcp_sock_set_nodelay(sock->sk);
	return perfnet_socket_wrap(sock);
}

void perfnet_os_socket_free(struct perfnet_socket *sock)
{
	perfnet_watch_stop(&sock->watch);
	sock_release(sock->sock);
	kvfree(sock->batch.vecs);
	if (sock->batch.page)
		put_page(sock->batch.page);
	kfree(sock);
}

void perfnet_os_socket_watch(struct perfnet_socket *sock, struct perfnet_waker *waker)
{
	perfnet_watch_stop(&sock->watch);
	if (waker)
		perfnet_watch_start(&sock->watch, sk_sleep(sock->sock->sk), waker,
				    PERFNET_WAKEUP_SOCKET);
}

/* Here and in listening, the type of the address parameter differs between kernels. */
int perfnet_os_socket_connect(struct perfnet_socket *sock, const struct perfnet_address *address)
{
	return kernel_connect(sock->sock, (void *)&address->any, perfnet_address_len(address),
			      O_NONBLOCK);
}

int perfnet_os_socket_connected(struct perfnet_socket *sock)
{
	struct sock *sk = sock->sock->sk;

	return READ_ONCE(sk->sk_state) == TCP_SYN_SENT ? -EINPROGRESS : sock_error(sk);
}

int perfnet_os_socket_listen(struct perfnet_socket *sock, struct perfnet_address *address)
{
	sock_set_reuseaddr(sock->sock->sk);
	return kernel_bind(sock->sock, (void *)&address->any, perfnet_address_len(address)) ?:
	       kernel_listen(sock->sock, BACKLOG) ?:
	       min(kernel_getsockname(sock->sock, &address->any), 0);
}

struct perfnet_socket *perfnet_os_socket_accept(struct perfnet_socket *sock,
						struct perfnet_address *peer)
{
	struct socket *accepted;
	int err = kernel_accept(sock->sock, &accepted, O_NONBLOCK);

	if (err)
		return ERR_PTR(err);
	kernel_getpeername(accepted, &peer->any);
	return perfnet_socket_wrap(accepted);
}

int perfnet_os_socket_read(struct perfnet_socket *sock, void *to, size_t len)
{
	struct kvec part = { to, len };
	struct msghdr msg = {};

	return kernel_recvmsg(sock->sock, &msg, &part, 1, len, MSG_DONTWAIT);
}

bool perfnet_os_socket_writable(struct perfnet_socket *sock)
{
	return sk_stream_is_writeable(sock->sock->sk);
}

u32 perfnet_os_socket_queued(struct perfnet_socket *sock)
{
	const struct tcp_sock *tp = tcp_sk(sock->sock->sk);
	u32 unacked = READ_ONCE(tp->write_seq) - READ_ONCE(tp->snd_una);

	return unacked - min(unacked, READ_ONCE(tp->sacked_out) * READ_ONCE(tp->mss_cache));
}
