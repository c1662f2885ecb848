// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <sys/socket.h>

#include "link/sender.h"
#include "util/thread.h"

#define SILENCE	(PERFNET_SILENCE_MS * NS_PER_MS)

struct sender {
	GMutex lock;		/* covers all below, and writing to the socket */
	GCond closing;
	GThread *thread;
	bool closed;
	int fd;
	struct key key;
	u64 seq;
	gint64 sent_at;
	GByteArray *frame;
};

static bool send_all(int fd, const u8 *data, size_t len)
{
	while (len) {
		ssize_t sent = send(fd, data, len, MSG_NOSIGNAL);

		if (sent < 0 && (errno != EAGAIN || !net_wait(fd, POLLOUT, now_ns() + SILENCE)))
			return false;
		data += MAX(sent, 0);
		len -= MAX(sent, 0);
	}
	return true;
}

static void send_locked(struct sender *sender, u16 type, const void *payload, size_t len)
{
	const struct perfnet_frame header = { .len = htole32(len), .type = htole16(type) };
	GByteArray *frame = g_byte_array_set_size(sender->frame, 0);
	u8 mac[PERFNET_MAC_SIZE];

	append(frame, &header, sizeof(header));
	append(frame, payload, len);
	if (sender->key.present) {
		append_u64(frame, htole64(sender->seq++));
		key_mac(&sender->key, &(struct iovec){ frame->data, frame->len }, 1, mac);
		append(frame, mac, sizeof(mac));
	}

	if (!send_all(sender->fd, frame->data, frame->len))
		shutdown(sender->fd, SHUT_RDWR);
	sender->sent_at = g_get_monotonic_time();
}

void sender_send(struct sender *sender, u16 type, const void *payload, size_t len)
{
	g_mutex_lock(&sender->lock);
	send_locked(sender, type, payload, len);
	g_mutex_unlock(&sender->lock);
}

static void *heartbeat_thread(void *data)
{
	struct sender *sender = data;

	g_mutex_lock(&sender->lock);
	while (!sender->closed) {
		gint64 due = sender->sent_at + PERFNET_HEARTBEAT_MS * G_TIME_SPAN_MILLISECOND;

		if (g_get_monotonic_time() >= due)
			send_locked(sender, PERFNET_ACK, NULL, 0);
		else
			g_cond_wait_until(&sender->closing, &sender->lock, due);
	}
	g_mutex_unlock(&sender->lock);
	return NULL;
}

struct sender *sender_new(const struct channel *channel)
{
	struct sender *sender = g_new0(struct sender, 1);

	g_mutex_init(&sender->lock);
	g_cond_init(&sender->closing);
	sender->fd = channel->fd;
	sender->key = channel->send_key;
	sender->sent_at = g_get_monotonic_time();
	sender->frame = g_byte_array_new();
	sender->thread = thread_start("heartbeat", heartbeat_thread, sender);
	return sender;
}

void sender_free(struct sender *sender)
{
	if (!sender)
		return;

	g_mutex_lock(&sender->lock);
	sender->closed = true;
	g_cond_signal(&sender->closing);
	g_mutex_unlock(&sender->lock);
	g_thread_join(sender->thread);

	g_byte_array_unref(sender->frame);
	g_cond_clear(&sender->closing);
	g_mutex_clear(&sender->lock);
	g_free(sender);
}
