// SPDX-License-Identifier: GPL-2.0
#include <crypto/algapi.h>
#include <crypto/hash.h>
#include <linux/fs.h>
#include <linux/random.h>

#include "link/key.h"
#include "log.h"
#include "lib/text.h"

/* Without it, the module still builds and serves a keyless dest=. */
#define HAVE_CRYPTO	IS_ENABLED(CONFIG_CRYPTO_HMAC)

static DEFINE_MUTEX(lock);	/* covers the next two */
static u8 shared_key[PERFNET_KEY_SIZE];
static bool have_key;

struct crypto_shash *perfnet_mac_new(const u8 key[PERFNET_KEY_SIZE])
{
	struct crypto_shash *mac;
	int err;

	if (!HAVE_CRYPTO)
		return ERR_PTR(-ENOENT);

	mac = crypto_alloc_shash("hmac(sha256)", 0, 0);
	if (IS_ERR(mac))
		return mac;
	err = crypto_shash_setkey(mac, key, PERFNET_KEY_SIZE);
	if (err) {
		crypto_free_shash(mac);
		return ERR_PTR(err);
	}
	return mac;
}

int perfnet_mac(struct crypto_shash *mac, const struct kvec *parts, int count,
		u8 digest[PERFNET_MAC_SIZE])
{
	SHASH_DESC_ON_STACK(desc, mac);
	int i, err;

	if (!HAVE_CRYPTO)
		return -ENOENT;

	desc->tfm = mac;
	err = crypto_shash_init(desc);
	for (i = 0; !err && i < count; i++)
		err = crypto_shash_update(desc, parts[i].iov_base, parts[i].iov_len);
	if (!err)
		err = crypto_shash_final(desc, digest);
	shash_desc_zero(desc);
	return err;
}

bool perfnet_mac_equal(const u8 a[PERFNET_MAC_SIZE], const u8 b[PERFNET_MAC_SIZE])
{
	return HAVE_CRYPTO && !crypto_memneq(a, b, PERFNET_MAC_SIZE);
}

void perfnet_mac_free(struct crypto_shash *mac)
{
	if (HAVE_CRYPTO && !IS_ERR_OR_NULL(mac))
		crypto_free_shash(mac);
}

static int read_key(const char *path, u8 key[PERFNET_KEY_SIZE])
{
	char *text = kmalloc(PERFNET_KEYFILE_MAX, GFP_KERNEL);
	struct file *file;
	loff_t pos = 0;
	ssize_t len;

	if (!text)
		return -ENOMEM;

	/* O_NONBLOCK, or a FIFO with no writer would hang insmod. */
	file = filp_open(path, O_RDONLY | O_NONBLOCK, 0);
	if (IS_ERR(file)) {
		len = PTR_ERR(file);
	} else {
		len = file->f_op->read ? 0 : kernel_read(file, text, PERFNET_KEYFILE_MAX, &pos);
		filp_close(file, NULL);
	}
	if (len >= 0 && (len == PERFNET_KEYFILE_MAX || !perfnet_parse_key(text, len, key)))
		len = -EINVAL;
	kfree_sensitive(text);
	return len < 0 ? len : 0;
}

int perfnet_key_check(const u8 key[PERFNET_KEY_SIZE])
{
	struct crypto_shash *mac = perfnet_mac_new(key);

	if (IS_ERR(mac)) {
		perfnet_log("a key needs CONFIG_CRYPTO_HMAC and CONFIG_CRYPTO_SHA256 (%pe)", mac);
		return PTR_ERR(mac);
	}
	perfnet_mac_free(mac);

	/*
	 * Early in a boot, a nonce could repeat, and a recorded greeting with it.
	 * The wait can outlast a greeting's deadline, so it is done here.
	 */
	return wait_for_random_bytes() ? -EINTR : 0;
}

int perfnet_key_load(const char *path)
{
	u8 key[PERFNET_KEY_SIZE];
	int err;

	/* Someone who mistakes the parameter must not find their key in the log. */
	if (perfnet_parse_key(path, strlen(path), key)) {
		perfnet_log("keyfile= takes the path of a key file, not the key");
		err = -EINVAL;
		goto out;
	}

	err = read_key(path, key);
	if (err == -EINVAL)
		perfnet_log("keyfile=%s does not hold 64 hex digits; make one with perfnet keygen",
			    path);
	else if (err)
		perfnet_log("keyfile=%s cannot be read (%pe)", path, ERR_PTR(err));
	else
		err = perfnet_key_check(key);
	if (err)
		goto out;

	mutex_lock(&lock);
	memcpy(shared_key, key, sizeof(key));
	have_key = true;
	mutex_unlock(&lock);
out:
	memzero_explicit(key, sizeof(key));
	return err;
}

void perfnet_key_forget(void)
{
	mutex_lock(&lock);
	memzero_explicit(shared_key, sizeof(shared_key));
	have_key = false;
	mutex_unlock(&lock);
}

bool perfnet_key_get(u8 key[PERFNET_KEY_SIZE])
{
	bool have;

	mutex_lock(&lock);
	have = have_key;
	if (key)
		memcpy(key, shared_key, sizeof(shared_key));
	mutex_unlock(&lock);
	return have;
}
