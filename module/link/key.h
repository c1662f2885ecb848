/* SPDX-License-Identifier: GPL-2.0 */
/* The shared key, and HMAC-SHA-256. */
#ifndef PERFNET_LINK_KEY_H
#define PERFNET_LINK_KEY_H

#include <linux/uio.h>

#include "lib/env.h"

struct crypto_shash;

/* Reads @path as the calling process sees it. Logs why it failed. */
int perfnet_key_load(const char *path);
void perfnet_key_forget(void);

/* Whether the kernel can use a key at all. Logs why not. */
int perfnet_key_check(const u8 key[PERFNET_KEY_SIZE]);

/* False if there is none. The caller wipes its copy; @key may be NULL. */
bool perfnet_key_get(u8 key[PERFNET_KEY_SIZE]);

struct crypto_shash *perfnet_mac_new(const u8 key[PERFNET_KEY_SIZE]);
int perfnet_mac(struct crypto_shash *mac, const struct kvec *parts, int count,
		u8 digest[PERFNET_MAC_SIZE]);
bool perfnet_mac_equal(const u8 a[PERFNET_MAC_SIZE], const u8 b[PERFNET_MAC_SIZE]);
void perfnet_mac_free(struct crypto_shash *mac);

#endif
