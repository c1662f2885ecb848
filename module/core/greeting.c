// SPDX-License-Identifier: GPL-2.0
#include "core/greeting.h"
#include "core/log.h"
#include "core/settings.h"
#include "lib/text.h"

u8 perfnet_boot_id[PERFNET_ID_SIZE];

int perfnet_greeting_init(void)
{
	struct perfnet_request req = {};
	struct perfnet_buffer *text = &req.out;
	int err = perfnet_os_meta_read("proc/sys/kernel/random/boot_id", text, &req);

	if (!err && !perfnet_parse_hex((char *)text->data, text->len, "-\n", perfnet_boot_id,
				       sizeof(perfnet_boot_id)))
		err = -EINVAL;
	perfnet_buffer_free(text);
	return err;
}

int perfnet_greeting_start(struct perfnet_greeting *greeting, struct perfnet_conn *conn,
			   const u8 *resume, const u8 *key)
{
	struct perfnet_hello *hello = &greeting->ours;
	bool keyed = key || perfnet_get_key(NULL);
	int err;

	memset(greeting, 0, sizeof(*greeting));
	greeting->conn = conn;
	greeting->key = key;
	greeting->deadline = perfnet_os_now_ms() + perfnet_patience_ms();

	memcpy(hello->magic, PERFNET_MAGIC, sizeof(hello->magic));
	hello->version = cpu_to_le16(PERFNET_WIRE_VERSION);
	hello->flags = cpu_to_le16(keyed ? PERFNET_HELLO_KEYED : 0);
	hello->caps = cpu_to_le32(perfnet_os.caps);
	memcpy(hello->boot_id, perfnet_boot_id, sizeof(hello->boot_id));
	if (resume)
		memcpy(hello->resume, resume, sizeof(hello->resume));

	/* Only a proof depends on the nonce, and early in a boot there may be no entropy. */
	err = perfnet_os_random(hello->nonce, sizeof(hello->nonce));
	return err && keyed ? err : perfnet_conn_write(conn, hello, sizeof(*hello));
}

static int perfnet_greeting_derive(struct perfnet_greeting *greeting, struct perfnet_hmac *hmac,
				   u8 label, u8 digest[PERFNET_MAC_SIZE])
{
	const struct kvec parts[] = {
		{ &label, 1 },
		{ &greeting->ours, sizeof(greeting->ours) },
		{ &greeting->theirs.hello, sizeof(greeting->theirs.hello) },
	};

	return perfnet_os_hmac(hmac, parts, ARRAY_SIZE(parts), digest);
}

static int perfnet_greeting_derive_hmac(struct perfnet_greeting *greeting,
					struct perfnet_hmac *hmac, u8 label,
					struct perfnet_hmac **derived)
{
	u8 key[PERFNET_KEY_SIZE];
	int err = perfnet_greeting_derive(greeting, hmac, label, key);
	struct perfnet_hmac *new = err ? ERR_PTR(err) : perfnet_os_hmac_new(key);

	memzero_explicit(key, sizeof(key));
	if (IS_ERR(new))
		return PTR_ERR(new);
	*derived = new;
	return 0;
}

static int perfnet_greeting_exchange_proofs(struct perfnet_greeting *greeting,
					    struct perfnet_hmac *hmac)
{
	struct perfnet_conn *conn = greeting->conn;
	u8 proof[PERFNET_MAC_SIZE];
	int err;

	err = perfnet_greeting_derive(greeting, hmac, PERFNET_LABEL_HOST_PROOF, proof);
	if (err)
		return err;
	if (!perfnet_os_hmac_equal(proof, greeting->theirs.proof))
		return -EKEYREJECTED;

	conn->framer.sealed = true;
	return perfnet_greeting_derive_hmac(greeting, hmac, PERFNET_LABEL_HOST_KEY,
					    &conn->receive_hmac) ?:
	       perfnet_greeting_derive_hmac(greeting, hmac, PERFNET_LABEL_TARGET_KEY,
					    &conn->send_hmac) ?:
	       perfnet_greeting_derive(greeting, hmac, PERFNET_LABEL_TARGET_PROOF, proof) ?:
	       perfnet_conn_write(conn, proof, sizeof(proof));
}

static int perfnet_greeting_prove(struct perfnet_greeting *greeting)
{
	struct perfnet_hmac *hmac = ERR_PTR(-EKEYREJECTED);
	u8 key[PERFNET_KEY_SIZE];
	int err;

	if (greeting->key || perfnet_get_key(key))
		hmac = perfnet_os_hmac_new(greeting->key ?: key);
	memzero_explicit(key, sizeof(key));
	if (IS_ERR(hmac))
		return PTR_ERR(hmac);

	err = perfnet_greeting_exchange_proofs(greeting, hmac);
	perfnet_os_hmac_free(hmac);
	return err;
}

/* Returns 1 once the first @len bytes of the host's greeting are in. */
static int perfnet_greeting_read(struct perfnet_greeting *greeting, size_t len)
{
	while (greeting->received < len) {
		int got = perfnet_conn_read(greeting->conn,
					    (u8 *)&greeting->theirs + greeting->received,
					    len - greeting->received);

		if (got <= 0)
			return got;
		greeting->received += got;
	}
	return 1;
}

static int perfnet_greeting_advance(struct perfnet_greeting *greeting)
{
	const struct perfnet_hello *hello = &greeting->theirs.hello;
	int ret;

	ret = perfnet_greeting_read(greeting, sizeof(hello->magic));
	if (ret <= 0)
		return ret;
	if (memcmp(hello->magic, PERFNET_MAGIC, sizeof(hello->magic)) != 0)
		return -EPROTO;

	ret = perfnet_greeting_read(greeting, sizeof(*hello));
	if (ret <= 0)
		return ret;
	if (perfnet_hello_check(hello, true))
		return -EPROTO;
	if (perfnet_hello_is_keyed(hello) != perfnet_hello_is_keyed(&greeting->ours))
		return -ENOKEY;
	if (!perfnet_hello_is_keyed(hello))
		return 1;

	ret = perfnet_greeting_read(greeting, sizeof(greeting->theirs));
	if (ret <= 0)
		return ret;
	return perfnet_greeting_prove(greeting) ?: 1;
}

int perfnet_greeting_step(struct perfnet_greeting *greeting)
{
	const char *peer = greeting->conn->peer.name;
	int ret = perfnet_greeting_advance(greeting);

	if (!ret && perfnet_os_now_ms() >= greeting->deadline)
		ret = -ETIMEDOUT;

	if (ret == -EPROTO)
		perfnet_log("dropped %s: it does not speak perfnet's protocol", peer);
	else if (ret == -ENOKEY && perfnet_hello_is_keyed(&greeting->ours))
		perfnet_log("dropped %s: it has no key; give the host --keyfile", peer);
	else if (ret == -ENOKEY)
		perfnet_log("dropped %s: it wants a key; set keyfile=", peer);
	else if (ret == -EKEYREJECTED)
		perfnet_log("dropped %s: it did not prove the key", peer);
	else if (ret < 0)
		perfnet_log_quietly("no greeting from %s (" PERFNET_PE ")", peer, perfnet_pe(ret));
	return ret;
}
