// SPDX-License-Identifier: GPL-2.0
/*
 * The host's greeting and frames. The outcome must not depend on how TCP cuts the bytes.
 *
 * Input: a byte of settings, the size of each read less one, the target's greeting, then frames.
 * On a keyed link the proof is XORed with the right one, and the seals' key is all zeros.
 */
#include <sys/socket.h>

#include "fuzz.h"
#include "link/greeting.h"
#include "link/inbox.h"

#define KEYED		(1 << 0)
#define RECORDING	(1 << 1)

struct collector {
	struct sink sink;
	GByteArray *results;
};

static void feed(int fd, struct perfnet_reader *in, size_t len)
{
	len = MIN(len, in->left);
	require(write_all(fd, perfnet_take(in, len), len));
	if (!in->left)
		shutdown(fd, SHUT_WR);
}

/* Returns whether the proof that was sent is the right one. */
static bool prove(int fd, struct greeting *greeting, struct perfnet_reader *in)
{
	u8 label = PERFNET_LABEL_TARGET_PROOF, proof[PERFNET_MAC_SIZE], wrong = 0;
	const struct iovec parts[] = {
		{ &label, 1 },
		{ &greeting->channel.hello, sizeof(struct perfnet_hello) },
		{ &greeting->ours, sizeof(struct perfnet_hello) },
	};
	size_t i;

	key_mac(greeting->key, parts, G_N_ELEMENTS(parts), proof);
	for (i = 0; i < sizeof(proof); i++) {
		u8 flip = next_byte(in);

		proof[i] ^= flip;
		wrong |= flip;
	}
	return write_all(fd, proof, sizeof(proof)) && !wrong;
}

static bool greet(struct perfnet_reader *in, size_t step, const struct key *key)
{
	const size_t size = sizeof(struct perfnet_hello);
	g_autoptr(GError) error = NULL;
	struct greeting greeting;
	bool proved = !key->present;
	int pair[2], ret = 0;

	require(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair));
	greeting_start(&greeting, pair[0], key, NULL);
	greeting.deadline = UINT64_MAX;
	while (!ret) {
		if (greeting.received == size)
			proved = prove(pair[1], &greeting, in);
		else
			feed(pair[1], in, MIN(step, size - greeting.received));
		ret = greeting_step(&greeting, &error);
	}
	close(pair[0]);
	close(pair[1]);

	require(ret < 0 ? error != NULL : proved && greeting.channel.receive_key.present == key->present);
	return ret > 0;
}

/* Records of 8 bytes, as the stream's smallest are. */
static ssize_t take_data(struct sink *sink, u32 ring, const u8 *bytes, size_t len,
			 GError **error G_GNUC_UNUSED)
{
	require(ring < PERFNET_RING_KINDS * PERFNET_MAX_CPUS);
	append(((struct collector *)sink)->results, bytes, len & ~7UL);
	return (ssize_t)(len & ~7UL);
}

static void take_round(struct sink *sink, u64 time)
{
	append_u64(((struct collector *)sink)->results, time);
}

static bool receive(struct inbox *inbox, struct perfnet_reader *in, size_t step)
{
	size_t len;
	void *room = inbox_room(inbox, &len);

	require(len);
	len = next_bytes(in, room, MIN(len, step));
	inbox->end += len;
	return len;
}

/* All that the frames gave: records, rounds, answers, the state and the error. */
static GByteArray *parse_frames(struct perfnet_reader in, size_t step, const struct key *key,
				bool recording)
{
	struct collector collector = {
		{ .data = take_data, .end_pass = take_round, .ring_sizes = { 256, 256, 256, 256 } },
		g_byte_array_new(),
	};
	g_autoptr(GByteArray) acks = g_byte_array_new();
	g_autoptr(GError) error = NULL;
	enum inbox_result result;
	struct answer answer;
	struct inbox inbox;

	inbox_init(&inbox);
	inbox_restart(&inbox, key);
	inbox.sink = recording ? &collector.sink : NULL;
	do {
		result = inbox_next(&inbox, &answer, &error);
		if (result == INBOX_ANSWER)
			append(collector.results, answer.payload.next, answer.payload.left);
		if (inbox.ack_due)
			inbox_acks(&inbox, false, acks);
	} while (result != INBOX_FAILED && (result != INBOX_EMPTY || receive(&inbox, &in, step)));

	require((result == INBOX_FAILED) == (error != NULL));
	append_u32(collector.results, inbox.state.flags);
	append_text(collector.results, error ? error->message : "");
	inbox_clear(&inbox);
	return collector.results;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct perfnet_reader in = { .next = data, .left = size };
	u8 settings = next_byte(&in);
	size_t step = next_byte(&in) + 1;
	const struct key key = { .present = settings & KEYED };
	g_autoptr(GByteArray) whole = NULL;
	g_autoptr(GByteArray) cut = NULL;

	if (in.failed || !greet(&in, step, &key) || in.failed)
		return 0;

	whole = parse_frames(in, SIZE_MAX, &key, settings & RECORDING);
	cut = parse_frames(in, step, &key, settings & RECORDING);
	require(whole->len == cut->len && !memcmp(whole->data, cut->data, cut->len));
	return 0;
}
