// SPDX-License-Identifier: GPL-2.0
/* The core's HMAC, from nettle. */
#include <nettle/hmac.h>
#include <nettle/memops.h>

#include "core/os.h"

struct perfnet_hmac {
	struct hmac_sha256_ctx context;
};

struct perfnet_hmac *perfnet_os_hmac_new(const u8 key[PERFNET_KEY_SIZE])
{
	struct perfnet_hmac *hmac = malloc(sizeof(*hmac));

	if (!hmac)
		return ERR_PTR(-ENOMEM);
	hmac_sha256_set_key(&hmac->context, PERFNET_KEY_SIZE, key);
	return hmac;
}

void perfnet_os_hmac_free(struct perfnet_hmac *hmac)
{
	explicit_bzero(hmac, sizeof(*hmac));
	free(hmac);
}

int perfnet_os_hmac(struct perfnet_hmac *hmac, const struct kvec *parts, int count,
		    u8 digest[PERFNET_MAC_SIZE])
{
	for (int i = 0; i < count; i++) {
		if (parts[i].iov_len)
			hmac_sha256_update(&hmac->context, parts[i].iov_len, parts[i].iov_base);
	}
	hmac_sha256_digest(&hmac->context, PERFNET_MAC_SIZE, digest);
	return 0;
}

bool perfnet_os_hmac_equal(const u8 a[PERFNET_MAC_SIZE], const u8 b[PERFNET_MAC_SIZE])
{
	return memeql_sec(a, b, PERFNET_MAC_SIZE);
}
