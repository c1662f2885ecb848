// SPDX-License-Identifier: GPL-2.0
#include <nettle/memops.h>
#include <sys/random.h>

#include "mini/fetch/meta.h"
#include "mini/link/greeting.h"
#include "mini/log.h"
#include "mini/params.h"

int greeting_start(struct greeting *greeting, struct conn *conn, const u8 *resume)
{
	struct perfnet_hello *hello = &greeting->ours;

	*greeting = (struct greeting) {
		.conn = conn,
		.deadline = now_ms() + params.patience_ms,
		.ours.magic = PERFNET_MAGIC,
		.ours.version = htole16(PERFNET_WIRE_VERSION),
		.ours.flags = htole16((params.keyed ? PERFNET_HELLO_KEYED : 0) |
				      (htobe16(1) == 1 ? PERFNET_HELLO_BIG_ENDIAN : 0)),
		.ours.caps = htole32(PERFNET_CAP_NAMES),
	};
	memcpy(hello->boot_id, meta_boot_id(), sizeof(hello->boot_id));
	if (resume)
		memcpy(hello->resume, resume, sizeof(hello->resume));

	/* Only a proof needs the nonce. */
	if (params.keyed && getrandom(hello->nonce, sizeof(hello->nonce), 0) < 0)
		return -errno;
	return conn_write(conn, hello, sizeof(*hello));
}

static void derive(const struct greeting *greeting, u8 label, u8 digest[PERFNET_MAC_SIZE])
{
	struct hmac_sha256_ctx mac;

	hmac_sha256_set_key(&mac, sizeof(params.key), params.key);
	hmac_sha256_update(&mac, 1, &label);
	hmac_sha256_update(&mac, sizeof(greeting->ours), (const u8 *)&greeting->ours);
	hmac_sha256_update(&mac, sizeof(greeting->theirs.hello), (const u8 *)&greeting->theirs);
	hmac_sha256_digest(&mac, PERFNET_MAC_SIZE, digest);
	explicit_bzero(&mac, sizeof(mac));
}

static int exchange_proofs(const struct greeting *greeting)
{
	struct conn *conn = greeting->conn;
	u8 digest[PERFNET_MAC_SIZE];

	derive(greeting, PERFNET_LABEL_HOST_PROOF, digest);
	if (!memeql_sec(digest, greeting->theirs.proof, sizeof(digest)))
		return -EKEYREJECTED;

	derive(greeting, PERFNET_LABEL_HOST_KEY, digest);
	hmac_sha256_set_key(&conn->receive_mac, sizeof(digest), digest);
	derive(greeting, PERFNET_LABEL_TARGET_KEY, digest);
	hmac_sha256_set_key(&conn->send_mac, sizeof(digest), digest);
	conn->framer.sealed = true;

	derive(greeting, PERFNET_LABEL_TARGET_PROOF, digest);
	return conn_write(conn, digest, sizeof(digest));
}

static int advance(struct greeting *greeting)
{
	const struct perfnet_hello *hello = &greeting->theirs.hello;
	size_t wanted = params.keyed ? sizeof(greeting->theirs) : sizeof(*hello);
	int got = conn_read(greeting->conn, (u8 *)&greeting->theirs + greeting->received,
			    wanted - greeting->received);

	if (got <= 0)
		return got;

	greeting->received += got;
	if (memcmp(hello->magic, PERFNET_MAGIC, MIN(greeting->received, sizeof(hello->magic))) != 0)
		return -EPROTO;
	if (greeting->received < sizeof(*hello))
		return 0;
	if (perfnet_hello_check(hello, true))
		return -EPROTO;
	if (!(le16toh(hello->flags) & PERFNET_HELLO_KEYED) == params.keyed)
		return -ENOKEY;
	if (greeting->received < wanted)
		return 0;
	return params.keyed ? exchange_proofs(greeting) ?: 1 : 1;
}

int greeting_step(struct greeting *greeting)
{
	const char *peer = greeting->conn->peer.name;
	int ret = advance(greeting);

	if (!ret && now_ms() >= greeting->deadline)
		ret = -ETIMEDOUT;

	if (perfnet_greeting_fault(ret, params.keyed))
		log_error("dropped %s: %s", peer, perfnet_greeting_fault(ret, params.keyed));
	else if (ret < 0)
		log_quietly("no greeting from %s: %s", peer, strerror(-ret));
	return ret;
}
