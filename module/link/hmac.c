// SPDX-License-Identifier: GPL-2.0
/* The core's HMAC, from the kernel's crypto API. A struct perfnet_hmac is a crypto_shash. */
#include <crypto/algapi.h>
#include <crypto/hash.h>

#include "core/os.h"

/* Without it, the module still builds and serves a keyless dest=. */
#define HAVE_CRYPTO	IS_ENABLED(CONFIG_CRYPTO_HMAC)

struct perfnet_hmac *perfnet_os_hmac_new(const u8 key[PERFNET_KEY_SIZE])
{
	struct crypto_shash *tfm;
	int err;

	if (!HAVE_CRYPTO)
		return ERR_PTR(-ENOENT);

	tfm = crypto_alloc_shash("hmac(sha256)", 0, 0);
	if (IS_ERR(tfm))
		return ERR_CAST(tfm);
	err = crypto_shash_setkey(tfm, key, PERFNET_KEY_SIZE);
	if (err) {
		crypto_free_shash(tfm);
		return ERR_PTR(err);
	}
	return (struct perfnet_hmac *)tfm;
}

void perfnet_os_hmac_free(struct perfnet_hmac *hmac)
{
	if (HAVE_CRYPTO)
		crypto_free_shash((struct crypto_shash *)hmac);
}

int perfnet_os_hmac(struct perfnet_hmac *hmac, const struct kvec *parts, int count,
		    u8 digest[PERFNET_MAC_SIZE])
{
	struct crypto_shash *tfm = (struct crypto_shash *)hmac;
	SHASH_DESC_ON_STACK(desc, tfm);
	int i, err;

	if (!HAVE_CRYPTO)
		return -ENOENT;

	desc->tfm = tfm;
	err = crypto_shash_init(desc);
	for (i = 0; !err && i < count; i++)
		err = crypto_shash_update(desc, parts[i].iov_base, parts[i].iov_len);
	if (!err)
		err = crypto_shash_final(desc, digest);
	shash_desc_zero(desc);
	return err;
}

bool perfnet_os_hmac_equal(const u8 a[PERFNET_MAC_SIZE], const u8 b[PERFNET_MAC_SIZE])
{
	return HAVE_CRYPTO && !crypto_memneq(a, b, PERFNET_MAC_SIZE);
}
