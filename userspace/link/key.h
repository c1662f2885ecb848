/* SPDX-License-Identifier: GPL-2.0 */
/* The shared key, and HMAC-SHA-256. */
#ifndef PERFNET_LINK_KEY_H
#define PERFNET_LINK_KEY_H

#include <sys/uio.h>

#include "util/io.h"

struct key {
	bool present;
	u8 bytes[PERFNET_KEY_SIZE];
};

/* A NULL @path gives a key that is not present. */
bool key_load(struct key *key, const char *path, GError **error);
bool key_generate(const char *path, GError **error);

/* Hex digits, a newline and a NUL. */
#define KEY_TEXT_SIZE	(2 * PERFNET_KEY_SIZE + 2)
void key_format(const u8 key[PERFNET_KEY_SIZE], char text[KEY_TEXT_SIZE]);

void key_mac(const struct key *key, const struct iovec *parts, int count,
	     u8 digest[PERFNET_MAC_SIZE]);
bool mac_equal(const u8 *a, const u8 *b);
void random_bytes(void *to, size_t len);

#endif
