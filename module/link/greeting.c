// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>
#include <linux/uuid.h>

#include "fetch/meta.h"
#include "link/greeting.h"
#include "link/key.h"
#include "log.h"
#include "params.h"

static uuid_t boot_id;

int perfnet_greeting_init(void)
{
	char text[UUID_STRING_LEN + 2];

	return perfnet_meta_read_text("proc/sys/kernel/random/boot_id", text, sizeof(text)) ?:
	       uuid_parse(text, &boot_id);
}

static bool is_keyed(const struct perfnet_hello *hello)
{
	return le16_to_cpu(hello->flags) & PERFNET_HELLO_KEYED;
}

int perfnet_greeting_start(struct perfnet_greeting *greeting, struct perfnet_conn *conn,
			   const u8 *resume, const u8 *key)
{
	struct perfnet_hello *hello = &greeting->ours;

	memset(greeting, 0, sizeof(*greeting));
	greeting->conn = conn;
	greeting->key = key;
	greeting->began = jiffies;
	greeting->deadline = greeting->began + perfnet_patience();

	memcpy(hello->magic, PERFNET_MAGIC, sizeof(hello->magic));
	hello->version = cpu_to_le16(PERFNET_WIRE_VERSION);
	hello->flags = cpu_to_le16(key || perfnet_key_get(NULL) ? PERFNET_HELLO_KEYED : 0);
	if (IS_ENABLED(CONFIG_CPU_BIG_ENDIAN))
		hello->flags |= cpu_to_le16(PERFNET_HELLO_BIG_ENDIAN);
	hello->caps = cpu_to_le32(PERFNET_CAP_SPLICE | PERFNET_CAP_MARKERS | PERFNET_CAP_NAMES |
				  (IS_ENABLED(CONFIG_TRACEPOINTS) ? PERFNET_CAP_FOLLOW : 0));
	export_uuid(hello->boot_id, &boot_id);
	if (resume)
		memcpy(hello->resume, resume, sizeof(hello->resume));

	get_random_bytes(hello->nonce, sizeof(hello->nonce));
	return perfnet_conn_write(conn, hello, sizeof(*hello));
}

static int derive(struct perfnet_greeting *greeting, struct crypto_shash *mac, u8 label,
		  u8 digest[PERFNET_MAC_SIZE])
{
	const struct kvec parts[] = {
		{ &label, 1 },
		{ &greeting->ours, sizeof(greeting->ours) },
		{ &greeting->theirs.hello, sizeof(greeting->theirs.hello) },
	};

	return perfnet_mac(mac, parts, ARRAY_SIZE(parts), digest);
}

static int derive_mac(struct perfnet_greeting *greeting, struct crypto_shash *mac, u8 label,
		      struct crypto_shash **derived)
{
	u8 key[PERFNET_KEY_SIZE];
	int err = derive(greeting, mac, label, key);

	if (!err) {
		*derived = perfnet_mac_new(key);
		err = PTR_ERR_OR_ZERO(*derived);
	}
	memzero_explicit(key, sizeof(key));
	return err;
}

static int exchange_proofs(struct perfnet_greeting *greeting, struct crypto_shash *mac)
{
	struct perfnet_conn *conn = greeting->conn;
	u8 proof[PERFNET_MAC_SIZE];
	int err;

	err = derive(greeting, mac, PERFNET_LABEL_HOST_PROOF, proof);
	if (err)
		return err;
	if (!perfnet_mac_equal(proof, greeting->theirs.proof))
		return -EKEYREJECTED;

	conn->framer.sealed = true;
	return derive_mac(greeting, mac, PERFNET_LABEL_HOST_KEY, &conn->receive_mac) ?:
	       derive_mac(greeting, mac, PERFNET_LABEL_TARGET_KEY, &conn->send_mac) ?:
	       derive(greeting, mac, PERFNET_LABEL_TARGET_PROOF, proof) ?:
	       perfnet_conn_write(conn, proof, sizeof(proof));
}

static int prove(struct perfnet_greeting *greeting)
{
	struct crypto_shash *mac = ERR_PTR(-EKEYREJECTED);
	u8 key[PERFNET_KEY_SIZE];
	int err;

	if (greeting->key)
		mac = perfnet_mac_new(greeting->key);
	else if (perfnet_key_get(key))
		mac = perfnet_mac_new(key);
	memzero_explicit(key, sizeof(key));
	err = PTR_ERR_OR_ZERO(mac) ?: exchange_proofs(greeting, mac);
	perfnet_mac_free(mac);
	return err;
}

/* 1 once the first @len bytes of the host's greeting are in. */
static int gather(struct perfnet_greeting *greeting, size_t len)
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

static int advance(struct perfnet_greeting *greeting)
{
	const struct perfnet_hello *hello = &greeting->theirs.hello;
	int ret;

	ret = gather(greeting, sizeof(hello->magic));
	if (ret <= 0)
		return ret;
	if (memcmp(hello->magic, PERFNET_MAGIC, sizeof(hello->magic)))
		return -EPROTO;

	ret = gather(greeting, sizeof(*hello));
	if (ret <= 0)
		return ret;
	if (perfnet_hello_check(hello, true))
		return -EPROTO;
	if (is_keyed(hello) != is_keyed(&greeting->ours))
		return -ENOKEY;
	if (!is_keyed(hello))
		return 1;

	ret = gather(greeting, sizeof(greeting->theirs));
	if (ret <= 0)
		return ret;
	return prove(greeting) ?: 1;
}

int perfnet_greeting_step(struct perfnet_greeting *greeting)
{
	const union perfnet_address *peer = &greeting->conn->peer;
	int ret = advance(greeting);
	const char *fault;

	if (!ret && time_after_eq(jiffies, greeting->deadline))
		ret = -ETIMEDOUT;

	fault = perfnet_greeting_fault(ret, is_keyed(&greeting->ours));
	if (fault)
		perfnet_log("dropped %pISpc: %s", peer, fault);
	else if (ret < 0)
		perfnet_log_quietly("no greeting from %pISpc (%pe)", peer, ERR_PTR(ret));
	return ret;
}
