// SPDX-License-Identifier: GPL-2.0
#include <sys/socket.h>

#include "link/greeting.h"
#include "lib/framer.h"

#define OUR_BYTE_ORDER	(HOST_BIG_ENDIAN ? PERFNET_HELLO_BIG_ENDIAN : 0)

/* The greeting fits an empty socket buffer, and a failure shows in the next read. */
static void greeting_send(struct greeting *greeting, const void *data, size_t len)
{
	send(greeting->channel.fd, data, len, MSG_NOSIGNAL);
}

void greeting_start(struct greeting *greeting, int fd, const struct key *key, const u8 *resume)
{
	*greeting = (struct greeting){
		.channel.fd = fd,
		.key = key,
		.ours.magic = PERFNET_MAGIC,
		.ours.version = htole16(PERFNET_WIRE_VERSION),
		.ours.flags = htole16(PERFNET_HELLO_HOST |
				      (key->present ? PERFNET_HELLO_KEYED : 0)),
		.deadline = now_ns() + GREETING_TIME,
	};
	net_name(fd, false, greeting->channel.peer);
	random_bytes(greeting->ours.nonce, sizeof(greeting->ours.nonce));
	if (resume)
		memcpy(greeting->ours.resume, resume, sizeof(greeting->ours.resume));
	greeting_send(greeting, &greeting->ours, sizeof(greeting->ours));
}

static void greeting_mac(struct greeting *greeting, u8 label, u8 digest[PERFNET_MAC_SIZE])
{
	const struct iovec parts[] = {
		{ &label, 1 },
		{ &greeting->channel.hello, sizeof(greeting->channel.hello) },
		{ &greeting->ours, sizeof(greeting->ours) },
	};

	key_mac(greeting->key, parts, G_N_ELEMENTS(parts), digest);
}

static bool check_hello(struct greeting *greeting, GError **error)
{
	const struct channel *channel = &greeting->channel;
	u16 flags = le16toh(channel->hello.flags);

	if (perfnet_hello_check(&channel->hello, false))
		return fail(error, EPROTO, "%s does not speak perfnet's protocol", channel->peer);
	if (flags & PERFNET_HELLO_KEYED && !greeting->key->present)
		return fail(error, ENOKEY, "%s needs its key; give --keyfile", channel->peer);
	if (!(flags & PERFNET_HELLO_KEYED) && greeting->key->present)
		return fail(error, ENOKEY, "%s has no key; load the module with keyfile=",
			    channel->peer);
	if ((flags & PERFNET_HELLO_BIG_ENDIAN) != OUR_BYTE_ORDER)
		return fail(error, EPROTO,
			    "%s has the other byte order, and perfnet reads the bytes of a ring as they are; both sides must be little-endian",
			    channel->peer);
	return true;
}

static bool wrong_key(struct greeting *greeting, GError **error)
{
	return fail(error, EKEYREJECTED, "%s has a different key; copy the same key file to both",
		    greeting->channel.peer);
}

static bool check_proof(struct greeting *greeting, GError **error)
{
	struct channel *channel = &greeting->channel;
	u8 expected[PERFNET_MAC_SIZE];

	greeting_mac(greeting, PERFNET_LABEL_TARGET_PROOF, expected);
	if (!mac_equal(expected, greeting->proof))
		return wrong_key(greeting, error);

	greeting_mac(greeting, PERFNET_LABEL_HOST_KEY, channel->send_key.bytes);
	greeting_mac(greeting, PERFNET_LABEL_TARGET_KEY, channel->receive_key.bytes);
	channel->send_key.present = true;
	channel->receive_key.present = true;
	return true;
}

/* Reads into @to, which holds the bytes from @start to @end of the greeting. */
static int greeting_receive(struct greeting *greeting, void *to, size_t start, size_t end,
			    GError **error)
{
	const char *peer = greeting->channel.peer;

	while (greeting->received < end) {
		ssize_t got = recv(greeting->channel.fd, (u8 *)to + greeting->received - start,
				   end - greeting->received, 0);

		if (got > 0) {
			greeting->received += got;
			continue;
		}
		if (got < 0 && errno == EAGAIN && now_ns() < greeting->deadline)
			return 0;

		if (got < 0 && errno == EAGAIN)
			fail(error, ETIMEDOUT, "%s did not greet in time", peer);
		else if (start)
			wrong_key(greeting, error);
		else
			fail(error, ECONNRESET, "%s hung up before it had greeted", peer);
		return -1;
	}
	return 1;
}

static int receive_hello(struct greeting *greeting, GError **error)
{
	struct perfnet_hello *hello = &greeting->channel.hello;
	u8 proof[PERFNET_MAC_SIZE];
	int ret;

	ret = greeting_receive(greeting, hello, 0, sizeof(hello->magic), error);
	if (ret > 0 && !memcmp(hello->magic, PERFNET_MAGIC, sizeof(hello->magic)))
		ret = greeting_receive(greeting, hello, 0, sizeof(*hello), error);
	if (ret <= 0)
		return ret;
	if (!check_hello(greeting, error))
		return -1;

	if (greeting->key->present) {
		greeting_mac(greeting, PERFNET_LABEL_HOST_PROOF, proof);
		greeting_send(greeting, proof, sizeof(proof));
	}
	return 1;
}

int greeting_step(struct greeting *greeting, GError **error)
{
	const size_t hello_size = sizeof(struct perfnet_hello);
	int ret = greeting->received < hello_size ? receive_hello(greeting, error) : 1;

	if (ret <= 0 || !greeting->key->present)
		return ret;

	ret = greeting_receive(greeting, greeting->proof, hello_size, hello_size + PERFNET_MAC_SIZE,
			       error);
	return ret > 0 && !check_proof(greeting, error) ? -1 : ret;
}
